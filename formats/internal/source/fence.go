package source

import (
	"iter"
	"regexp"
	"strings"
)

var openingFence = regexp.MustCompile("^( {0,3})(```+|~~~+)[^`]*$")

// Fenced yields what is in each Markdown code fence of a text, as a file of its own.
func Fenced(text string) iter.Seq[*File] {
	return func(yield func(*File) bool) {
		if !strings.Contains(text, "```") && !strings.Contains(text, "~~~") {
			return
		}
		var indent, fence string
		var block strings.Builder
		endBlock := func() bool {
			file, err := Open(strings.NewReader(block.String()), int64(block.Len()))
			fence = ""
			block.Reset()
			return err != nil || yield(file)
		}
		for line := range strings.Lines(text) {
			switch {
			case fence == "":
				if m := openingFence.FindStringSubmatch(line); m != nil {
					indent, fence = m[1], m[2]
				}
			case !closes(line, indent+fence):
				block.WriteString(strings.TrimPrefix(line, indent))
			case !endBlock():
				return
			}
		}
		if fence != "" {
			endBlock()
		}
	}
}

// closes wants the opening's indentation, since a cassette's bodies hold fences that lie deeper.
func closes(line, opening string) bool {
	rest, ok := strings.CutPrefix(line, opening)
	return ok && strings.Trim(rest, "`~ \t\r\n") == ""
}
