package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

var rewriteReference = flag.Bool("rewrite-reference", false, "write docs/commands.md anew")

const regenerate = "go test ./cmd/tokentape -run TestCommandReference -rewrite-reference"

// commandsFrom returns a command and all those under it that its help lists.
func commandsFrom(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			all = append(all, commandsFrom(sub)...)
		}
	}
	return all
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for _, cmd := range commandsFrom(rootCommand()) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()+" ") {
			t.Errorf("%s --help shows no example of it", cmd.CommandPath())
		}
	}
}

func TestCommandReferenceIsCurrent(t *testing.T) {
	commands := commandsFrom(rootCommand())
	var page strings.Builder
	fmt.Fprintf(&page, "<!-- Made from --help by: %s -->\n\n# Commands\n\n| command | does |\n|---|---|\n", regenerate)
	for _, cmd := range commands[1:] {
		fmt.Fprintf(&page, "| [`%s`](#%s) | %s |\n", cmd.Name(), strings.ReplaceAll(cmd.CommandPath(), " ", "-"), cmd.Short)
	}
	for _, cmd := range commands {
		help := clitest.OK(t, append(strings.Fields(cmd.CommandPath())[1:], "--help")...)
		fmt.Fprintf(&page, "\n## %s\n\n```text\n%s```\n", cmd.CommandPath(), help)
	}

	path := filepath.Join(clitest.Root(), "docs", "commands.md")
	if *rewriteReference {
		if err := os.WriteFile(path, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if written, _ := os.ReadFile(path); strings.ReplaceAll(string(written), "\r\n", "\n") != page.String() {
		t.Errorf("docs/commands.md differs from --help; regenerate it with\n\t%s", regenerate)
	}
}
