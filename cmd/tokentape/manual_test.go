package main

// These tests hold README.md and the pages in docs/ to the program.
//
// A "console" block is a transcript. Each line that starts with "$ " is really run, in a folder
// that has a copy of testdata, and must print the lines below it: standard output first, and
// then standard error. A line "…" stands for any number of lines.
//
// Any other tokentape command in a code block is only parsed, since it may need a server.

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

func TestManualShowsWhatCommandsReallyPrint(t *testing.T) {
	t.Setenv("HF_HUB_OFFLINE", "1")
	for _, page := range readManual(t) {
		transcripts := page.transcripts()
		if len(transcripts) == 0 {
			continue
		}
		t.Run(page.name, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.CopyFS(filepath.Join(dir, "testdata"), os.DirFS(clitest.Fixture(""))); err != nil {
				t.Fatal(err)
			}
			for _, transcript := range transcripts {
				checkTranscript(t, dir, transcript)
			}
		})
	}
}

func TestManualUsesOnlyRealCommandsAndFlags(t *testing.T) {
	parsed := 0
	for _, page := range readManual(t) {
		for _, line := range page.shellLines() {
			for _, args := range tokentapeCommandsIn(line.text) {
				parsed++
				if err := parseWithoutRunning(args); err != nil {
					t.Errorf("%s: %v", line.place, err)
				}
			}
		}
	}
	if parsed == 0 {
		t.Error("found no command in the manual")
	}
}

func TestManualLinksLeadSomewhere(t *testing.T) {
	pages := readManual(t)
	anchors := map[string][]string{}
	for _, page := range pages {
		anchors[page.path] = page.anchors()
	}
	for _, page := range pages {
		for _, link := range page.relativeLinks() {
			file, anchor, hasAnchor := strings.Cut(link.text, "#")
			target := page.path
			if file != "" {
				target = filepath.Join(filepath.Dir(page.path), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: there is no file %s", link.place, file)
			} else if hasAnchor && !slices.Contains(anchors[target], anchor) {
				t.Errorf("%s: there is no heading for %s", link.place, link.text)
			}
		}
	}
}

func TestManualHasEveryPageLinkedFromTheReadme(t *testing.T) {
	pages := readManual(t)
	readme := pages[0]
	for _, page := range pages[1:] {
		leadsToPage := func(link manualLine) bool { return link.text == "docs/"+page.name }
		if !slices.ContainsFunc(readme.relativeLinks(), leadsToPage) {
			t.Errorf("README.md has no link to docs/%s", page.name)
		}
	}
}

// A transcript is a command from a console block, and the output shown for it.
type transcript struct {
	command manualLine
	output  []string
}

// offlineCommands only read and write files. No other may be in a console block.
var offlineCommands = []string{"analyze", "check", "compare", "convert", "explain", "requests", "scrub", "show"}

func checkTranscript(t *testing.T, dir string, shown transcript) {
	line := shown.command
	commands := tokentapeCommandsIn(line.text)
	isOffline := len(commands) == 1 && slices.Contains(offlineCommands, commands[0][0]) && !strings.Contains(line.text, "s3://")
	if !isOffline {
		t.Errorf("%s: a console block is run, so each line must be one command that only uses files; mark the block sh or text", line.place)
		return
	}
	cmd := clitest.Command(t, commands[0]...)
	cmd.Dir = dir
	got := clitest.Finish(t, cmd)
	printed := got.Stdout + got.Stderr
	switch {
	case got.Status != 0 && got.Status != int(exitFound):
		t.Errorf("%s: exit status %d:\n%s", line.place, got.Status, printed)
	case !outputPattern(shown.output).MatchString(printed):
		t.Errorf("%s: the page shows other output than this:\n%s", line.place, printed)
	}
}

func outputPattern(lines []string) *regexp.Regexp {
	var pattern strings.Builder
	for _, line := range lines {
		if line == "…" {
			pattern.WriteString(`(?:.*\n)*`)
		} else {
			pattern.WriteString(regexp.QuoteMeta(line) + `\n`)
		}
	}
	return regexp.MustCompile("^" + pattern.String() + "$")
}

// flagsWithCheckedValues are safe to set. Others are checked by name alone, since some open a file as they are set.
var flagsWithCheckedValues = []string{"a", "b", "columns", "definitions", "fail-if", "fail-on", "format", "group-by", "sort", "where"}

func parseWithoutRunning(args []string) error {
	root := rootCommand()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	cmd, rest, err := root.Find(args)
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	return cmd.Flags().ParseAll(rest, func(flag *pflag.Flag, value string) error {
		if !slices.Contains(flagsWithCheckedValues, flag.Name) {
			return nil
		}
		return cmd.Flags().Set(flag.Name, value)
	})
}

var (
	shellWord = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s'";])+|;`)
	// endsCommand matches an operator or a redirection.
	endsCommand = regexp.MustCompile(`^(?:[;|&<>]|2>)`)
	quoted      = regexp.MustCompile(`'([^']*)'|"([^"]*)"`)
)

// tokentapeCommandsIn returns the arguments of each tokentape command in a line of shell.
func tokentapeCommandsIn(line string) (commands [][]string) {
	words := shellWord.FindAllString(line, -1)
	comment := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "#") })
	if comment >= 0 {
		words = words[:comment]
	}
	for len(words) > 0 {
		end := slices.IndexFunc(words, endsCommand.MatchString)
		if end < 0 {
			end = len(words)
		}
		if args := argumentsOfTokentape(words[:end]); len(args) > 0 {
			commands = append(commands, args)
		}
		words = words[min(end+1, len(words)):]
	}
	return commands
}

// argumentsOfTokentape returns nothing for a command that runs another program.
func argumentsOfTokentape(command []string) (args []string) {
	isProgram := func(word string) bool { return word != "do" && word != "sudo" && !strings.Contains(word, "=") }
	program := slices.IndexFunc(command, isProgram)
	if program < 0 || command[program] != "tokentape" {
		return nil
	}
	for _, word := range command[program+1:] {
		args = append(args, quoted.ReplaceAllString(word, "$1$2"))
	}
	return args
}

// A manualPage is a Markdown file, split into lines.
type manualPage struct {
	name, path string
	lines      []manualLine
}

type manualLine struct {
	text string
	// place is like "explain.md:12".
	place string
	// fence is the line that opened the code block around this one, such as "```sh", or "" outside a block.
	fence string
}

// readManual returns README.md first.
func readManual(t *testing.T) (pages []manualPage) {
	paths, err := filepath.Glob(filepath.Join(clitest.Root(), "docs", "*.md"))
	if err != nil {
		t.Fatal(err)
	}
	paths = slices.Insert(paths, 0, filepath.Join(clitest.Root(), "README.md"))
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages = append(pages, newManualPage(path, string(content)))
	}
	return pages
}

func newManualPage(path, content string) manualPage {
	page := manualPage{name: filepath.Base(path), path: path}
	fence := ""
	for i, text := range strings.Split(content, "\n") {
		text = strings.TrimSuffix(text, "\r")
		isFence := strings.HasPrefix(strings.TrimSpace(text), "```")
		switch {
		case !isFence:
			page.lines = append(page.lines, manualLine{text: text, place: fmt.Sprint(page.name, ":", i+1), fence: fence})
		case fence == "":
			fence = strings.TrimSpace(text)
		default:
			fence = ""
		}
	}
	return page
}

func (p manualPage) transcripts() (all []transcript) {
	for _, line := range p.lines {
		if line.fence != "```console" {
			continue
		}
		command, isCommand := strings.CutPrefix(line.text, "$ ")
		if isCommand || len(all) == 0 {
			line.text = command
			all = append(all, transcript{command: line})
			continue
		}
		last := &all[len(all)-1]
		last.output = append(last.output, line.text)
	}
	return all
}

// shellLines returns the lines of sh blocks and of indented blocks, and any line behind a "$ " prompt.
// A line that ends in a backslash is joined with the next.
func (p manualPage) shellLines() (lines []manualLine) {
	continues := false
	for _, line := range p.lines {
		text, hasPrompt := strings.CutPrefix(strings.TrimSpace(line.text), "$ ")
		text, endsInBackslash := strings.CutSuffix(text, `\`)
		isIndentedCode := line.fence == "" && strings.HasPrefix(line.text, "    ")
		switch {
		case continues:
			lines[len(lines)-1].text += " " + text
		case hasPrompt || isIndentedCode || line.fence == "```sh":
			line.text = text
			lines = append(lines, line)
		default:
			continue
		}
		continues = endsInBackslash
	}
	return lines
}

var (
	markdownLink    = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	markdownHeading = regexp.MustCompile(`^#+ (.+)$`)
	notInAnchor     = regexp.MustCompile(`[^\pL\pN _-]`)
)

// relativeLinks returns the target of each link as a line's text.
func (p manualPage) relativeLinks() (links []manualLine) {
	for _, line := range p.lines {
		for _, match := range markdownLink.FindAllStringSubmatch(line.text, -1) {
			target := match[1]
			if line.fence == "" && !strings.Contains(target, "://") {
				links = append(links, manualLine{text: target, place: line.place})
			}
		}
	}
	return links
}

// anchors names the page's headings as GitHub does.
func (p manualPage) anchors() (anchors []string) {
	for _, line := range p.lines {
		match := markdownHeading.FindStringSubmatch(line.text)
		if match == nil || line.fence != "" {
			continue
		}
		words := notInAnchor.ReplaceAllString(strings.ToLower(match[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}
