package run

import (
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/conversation"
	"github.com/tokentape/tokentape/formats/printable"
)

// A Suggester spells commands that read the input as a source does, for people to copy.
type Suggester struct {
	paths []string
	// reading are the flags that change how the input is understood, and choosing those that narrow it.
	reading, choosing []string
}

// Suggester returns the source's.
func (s Source) Suggester() Suggester {
	return Suggester{paths: s.Paths, reading: s.ReadingFlags, choosing: s.ChoosingFlags(true)}
}

// ChoosingFlags returns the filters and the warm-up as the words of a command. What
// was searched for in prompts and replies may be private, so it needs withText.
func (s Source) ChoosingFlags(withText bool) []string {
	flags := s.Filter.Flags(withText)
	if s.Skip != (Skip{}) {
		flags = append(flags, "--skip", s.Skip.String())
	}
	return flags
}

// CanReread reports whether the commands would work: standard input is gone once it has been read.
func (s Suggester) CanReread() bool { return len(s.paths) > 0 && !slices.Contains(s.paths, "-") }

// OnAll returns a command that reads the whole input.
func (s Suggester) OnAll(command string, arguments ...string) string {
	return ShellWords("tokentape", command) + " " + printable.Paths(s.paths...) + afterSpace(slices.Concat(s.reading, arguments))
}

// OnChosen returns a command that reads what the source's filters chose.
func (s Suggester) OnChosen(command string, arguments ...string) string {
	return s.OnAll(command, slices.Concat(s.choosing, arguments)...)
}

// Show returns the command that shows a request.
func (s Suggester) Show(r *analyze.Request) string { return s.ShowNamed(r.File, r.Name()) }

// ShowAsTurn is Show for a request whose earlier turns may be in other files. It names the folder that was read.
func (s Suggester) ShowAsTurn(r *analyze.Request) string {
	if len(s.paths) != 1 || s.paths[0] == r.File {
		return s.Show(r)
	}
	return s.ShowNamed(s.paths[0], conversation.NameAmongFiles(r.Name(), r.File))
}

// ShowNamed is Show for a request that is known only by its file and name.
func (s Suggester) ShowNamed(file, name string, flags ...string) string {
	flags = slices.Concat(s.reading, flags)
	arguments := append([]string{name}, flags...)
	if strings.HasPrefix(name, "-") {
		arguments = slices.Concat(flags, []string{"--", name})
	}
	return "tokentape show " + printable.Paths(file) + afterSpace(arguments)
}

// ShellWords joins words so that a shell takes each as it is.
func ShellWords(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = printable.Argument(word)
	}
	return strings.Join(quoted, " ")
}

func afterSpace(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return " " + ShellWords(words...)
}
