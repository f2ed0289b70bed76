package saved

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/tokentape/tokentape/formats/tape"
)

// This file tells the kinds of line that stand around and between events.

var (
	promptLine = regexp.MustCompile(`^\s*(` + strings.Join([]string{
		`[$%❯➜]( |$)`,
		`(\([\w.-]+\) )?\[?[\w.-]+@[\w.-]+[^{]*[$#%]( |$)`, // (env) me@host:~$
		`\([\w.-]+\) [$%❯➜]( |$)`,
		`PS [^>]*>`, `[A-Z]:\\[^>]*>`, // Windows
		`>>>( |$)`, `In \[\d+\]:`, // Python
	}, "|") + `)`)
	filtering   = regexp.MustCompile(`\||\s(tail|head|grep)\s`)
	bareCommand = regexp.MustCompile(`^\s*([#>] )?(time )?(grp)?curl(\.exe)? `)
	leadingTime = regexp.MustCompile(`^.{0,40}\d\d:\d\d:\d\d`)
	logLevel    = regexp.MustCompile(`\b(TRACE|DEBUG|INFO|WARN|WARNING|ERROR)\b`)
)

func isIndent(r rune) bool { return r != '\r' && r != '\n' && unicode.IsSpace(r) || r == '\ufeff' }

func isFence(line string) bool {
	line = strings.TrimLeftFunc(line, isIndent)
	return strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~")
}

// longestPrompt spares long lines the search for a prompt.
const longestPrompt = 300

func isPrompt(line string) bool { return promptLine.MatchString(line[:min(len(line), longestPrompt)]) }

func isCommand(line string) bool { return isPrompt(line) || bareCommand.MatchString(line) }

// isBoundary reports whether line ends a section.
func isBoundary(line string) bool { return isFence(line) || isCommand(line) }

func startsWithTime(line string) bool { return leadingTime.MatchString(line) }

// startsEvent reports whether text starts with one of the two fields that every SSE event of a model has.
func startsEvent(text string) bool {
	return strings.HasPrefix(text, "data:") || strings.HasPrefix(text, "event:")
}

// isField reports whether line is a field of SSE, or a comment.
func isField(line string) bool {
	name, value, found := strings.Cut(line, ":")
	value = strings.TrimSpace(value)
	switch name {
	case "data":
		after, isDone := strings.CutPrefix(value, done+" ")
		isSentence := isDone && !strings.Contains(after, "data:") && !isAnnotation(after)
		return found && !isSentence
	case "", "event", "id", "retry":
		return found
	}
	return name == "error" && strings.HasPrefix(value, "{")
}

var annotation = regexp.MustCompile("^\\s*(<[-=]|-+>|=+>|[←⬅→👈✅❌]|#|//|\\(|\\.\\.\\.|…|<br ?/?>|</(code|pre|p|details)>|[`%*]+\\s*$)")

// isAnnotation reports whether the text after a payload is a person's remark on it, their
// markup, or the % by which zsh shows that the output had no line ending.
func isAnnotation(text string) bool { return annotation.MatchString(text) }

var (
	// dotsFirst matches "...", "[…]", "// ... 20 more", and one dot of several in a column.
	dotsFirst = regexp.MustCompile(`^[\s\[({<#/*_!-]*(\.\.|\. \.|…|⋮|。。|\.\s*$)`)
	// dotsLast matches a remark such as "# many deltas ...".
	dotsLast     = regexp.MustCompile(`^\s*[\[(<#/].*(\.\.\.|…)[\])>]*\s*$`)
	omittedWords = regexp.MustCompile(`(?i)\b(omit(ted|ting)?|snip(ped)?|elided|abridged|truncated|trimmed|skip(ped|ping)?|left out|and so on|etc|` +
		`(more|many|similar|other|further|lots of|\d+) (\w+ ){0,2}(chunks|events|deltas|lines|tokens|fragments))\b|省略`)
	// Words like "more" and "cut" may describe the fault. They mark a gap only in a remark that has no others but fillers.
	aside       = regexp.MustCompile(`(?i)^\s*([<(\[]|//|#|--)(\W|\d|\b(` + looseWords + `|` + fillers + `)\b)+$`)
	looseWord   = regexp.MustCompile(`(?i)\b(` + looseWords + `)\b`)
	nothingMore = regexp.MustCompile(`(?i)\bno (more|further|other)\b`)
	cutMark     = regexp.MustCompile(`(?i)(\.\.\.|…|[\[(<][^\[(<]{0,30}(truncated|snip|omitted|\.\.\.|…)[^\[(<]{0,30}[\])>])\s*$`)
)

const (
	looseWords = `more|many|lots|rest|remaining|middle|continue[sd]?|cut|redacted|removed|forth`
	fillers    = `a|and|so|of|the|these|those|this|like|same|here|part|arguments?|chunks|events|deltas|output`
)

// longestRemark is the longest line that may say that something was left out.
const longestRemark = 200

// isOmission reports whether a line that holds no event says that some were left out.
func isOmission(line string) bool {
	if dotsFirst.MatchString(line) {
		return true
	}
	if len(line) > longestRemark || startsWithTime(line) || logLevel.MatchString(line) {
		return false
	}
	return dotsLast.MatchString(line) || omittedWords.MatchString(line) && !nothingMore.MatchString(line) ||
		aside.MatchString(line) && looseWord.MatchString(line)
}

// endsInCutMark reports whether a person or a logger says that text was cut short.
func endsInCutMark(text string) bool {
	const longestMark = 80
	return cutMark.MatchString(text[max(len(text)-longestMark, 0):])
}

var (
	curlError = regexp.MustCompile(`^curl: \((\d+)\) .*`)
	// programError matches the errors of Python and JavaScript that come from a mistake in the program.
	programError = regexp.MustCompile(`^(Uncaught )?(Type|Attribute|Index|Key|Name|Reference)Error\b`)
	// brokenConnection matches how httpx, requests, aiohttp and Node's fetch report a body that was cut.
	brokenConnection = regexp.MustCompile(`peer closed connection without sending complete message body|` +
		`ChunkedEncodingError: |ClientPayloadError: |TypeError: terminated|ERR_STREAM_PREMATURE_CLOSE|ERR_INCOMPLETE_CHUNKED_ENCODING`)
)

// stopIn returns the stop that a line reports, or nil.
func stopIn(line string) *stop {
	line = strings.TrimSpace(line)
	if m := curlError.FindStringSubmatch(line); m != nil {
		switch m[1] {
		case "16", "18", "52", "56", "92":
			return &stop{outcome: tape.UpstreamError, message: m[0]}
		case "23", "28":
			return &stop{outcome: tape.ClientClosed, message: m[0]}
		}
	}
	if strings.HasPrefix(line, "^C") || line == "KeyboardInterrupt" {
		return &stop{outcome: tape.ClientClosed, message: "the user interrupted the client"}
	}
	if message := brokenConnection.FindString(line); message != "" {
		return &stop{outcome: tape.UpstreamError, message: strings.TrimSuffix(message, ": ")}
	}
	return nil
}
