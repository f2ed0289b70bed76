package scrub

import (
	_ "embed" // for the layouts
	"maps"
	"strings"

	"github.com/tokentape/tokentape/formats/dialect"
)

// A rule says what becomes of the strings and numbers at a place in a document.
type rule uint8

const (
	otherRule      rule = iota // replaced, with no relation to anything else
	privateRule                // the application's own data: replaced, and so are the keys below
	tokensRule                 // spells out the text token by token: replaced, with no two alike
	textRule                   // replaced, and related to the other texts of the exchange
	nameRule                   // gets the same pseudonym wherever it occurs
	namesRule                  // an object whose keys are such names
	toolRule                   // a tool's name, or a fragment of one
	toolIfCallRule             // a tool's name if its object's type is that of a call, and otherwise any name
	stopRule                   // a stop string
	wordRule                   // kept if it is made of an API's words, or is a number as small as a status
	figureRule                 // a count or a setting, or an object of those: kept
	mediaTypeRule              // kept if it names a format, and perhaps a sample rate
	timeRule                   // kept if it is a time
	modelRule                  // kept, but for the parts that name its owner
	tensorDataRule             // text, or a setting if the tensor's name says so
	base64Rule                 // wraps an event
	anyDialectRule             // an event that may be in another dialect
)

var ruleNames = map[string]rule{
	"other": otherRule, "private": privateRule, "tokens": tokensRule, "text": textRule, "name": nameRule,
	"names": namesRule, "tool": toolRule, "tool-if-call": toolIfCallRule,
	"stop": stopRule, "word": wordRule, "figure": figureRule, "media-type": mediaTypeRule, "time": timeRule,
	"model": modelRule, "tensor-data": tensorDataRule, "base64": base64Rule, "any-dialect": anyDialectRule,
}

// A layout is what an API has at one place in a document.
type layout struct {
	rule rule
	// members are by folded key. They are nil in a layout that is only a rule.
	members map[string]*layout
}

// anyKey stands for the keys that a layout does not list.
const anyKey = "*"

//go:embed layouts.txt
var layoutsText string

// layouts are by name. Every rule is one too, and every dialect should be.
var layouts = parseLayouts(layoutsText)

var (
	otherLayout   = layouts["other"]
	privateLayout = layouts["private"]
	figureLayout  = layouts["figure"]
)

// parseLayouts panics on a mistake in the text, so any test of the package finds it.
func parseLayouts(text string) map[string]*layout {
	all := map[string]*layout{}
	for name, r := range ruleNames {
		all[name] = &layout{rule: r}
	}
	// A layout may be used before it is defined, so all are made first.
	var lines []string
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) == "" || line[0] == '#' {
			continue
		}
		lines = append(lines, line)
		if line[0] != '\t' {
			all[strings.Fields(line)[0]] = &layout{members: map[string]*layout{}}
		}
	}
	named := func(name string) *layout {
		if all[name] == nil {
			panic("layouts.txt has no " + name)
		}
		return all[name]
	}

	var current *layout
	for _, line := range lines {
		words := strings.Fields(line)
		switch {
		case line[0] != '\t':
			current = named(words[0])
			if len(words) == 3 {
				current.rule = named(words[2]).rule
			}
		case words[0] == "like:":
			for _, name := range words[1:] {
				maps.Copy(current.members, named(name).members)
			}
		default:
			for _, key := range words[1:] {
				current.members[string(appendFolded(nil, []byte(key)))] = named(strings.TrimSuffix(words[0], ":"))
			}
		}
	}
	return all
}

// appendFolded gives toolUseId and tool_use_id one spelling.
func appendFolded(to, key []byte) []byte {
	for _, b := range key {
		if 'A' <= b && b <= 'Z' {
			b += 'a' - 'A'
		}
		if b != '_' {
			to = append(to, b)
		}
	}
	return to
}

// member returns the layout under a key, or nil if the key is not listed.
func (l *layout) member(key []byte) *layout {
	var folded [48]byte
	if len(key) > len(folded) {
		return nil
	}
	return l.members[string(appendFolded(folded[:0], key))]
}

// isAPIObject reports whether an object here has the API's keys. Where a name or
// a text is expected, as for a tool's arguments, an object is the application's.
func (l *layout) isAPIObject() bool {
	return l.members != nil || l.rule == otherRule || l.rule == figureRule
}

// replyLayout returns the layout of a dialect's events.
func replyLayout(d *dialect.Dialect, asksForModel bool) *layout {
	switch l := layouts[d.Name]; {
	case d.IsKnown() && l != nil:
		return l
	case d.IsKnown() || asksForModel:
		return layouts["other-api"]
	default:
		return layouts["unknown"]
	}
}
