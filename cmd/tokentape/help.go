package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// addJob adds commands under a heading of --help.
func addJob(root *cobra.Command, heading string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: heading, Title: heading + ":"})
	for _, cmd := range commands {
		cmd.GroupID = heading
		addCompletions(cmd)
		root.AddCommand(cmd)
	}
}

// flagPurposes are the headings of a command's flags. One that is not here is the command's own, and comes first.
var flagPurposes = []struct{ heading, flags string }{
	{"Without a base URL", "interface capture-port intercept"},
	{"TLS", "tls-cert tls-key ca keylog"},
	{"Choosing requests", "since until id grep where invert skip shard shard-by"},
	{"Reading the input", "dialect"},
	{"Labels", "label label-body label-header label-upstream"},
	{"What is recorded", "scrub redact-header sample include exclude max-body max-memory"},
	{"Tokens and cost", "tokenizer tokens prices"},
	{"Files", "roll-size roll-age keep-size keep-age upload delete-uploaded"},
	{"Running as a service", "admin drain drain-delay reuse-port upstream-idle log-format verbose"},
	{"Output", "format to text output force"},
}

// groupFlagsInHelp replaces the one long list of flags in every command's help.
func groupFlagsInHelp(root *cobra.Command) {
	const allFlags = "Flags:\n{{.LocalFlags.FlagUsages | trimTrailingWhitespaces}}"
	cobra.AddTemplateFunc("flagsByPurpose", flagsByPurpose)
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), allFlags, "{{flagsByPurpose .}}", 1))
}

func flagsByPurpose(cmd *cobra.Command) string {
	const width = 80
	var sections []string
	left := map[string]*pflag.Flag{}
	var names []string
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		left[flag.Name] = flag
		names = append(names, flag.Name)
	})
	section := func(heading string, names []string) string {
		set := pflag.NewFlagSet(heading, pflag.ContinueOnError)
		set.SortFlags = false
		for _, name := range names {
			if left[name] != nil {
				set.AddFlag(left[name])
				delete(left, name)
			}
		}
		if !set.HasAvailableFlags() {
			return ""
		}
		return fmt.Sprintf("%s:\n%s", heading, strings.TrimRight(set.FlagUsagesWrapped(width), "\n"))
	}
	for _, purpose := range flagPurposes {
		sections = append(sections, section(purpose.heading, strings.Fields(purpose.flags)))
	}
	sections = slices.Insert(sections, 0, section("Flags", names))
	return strings.Join(slices.DeleteFunc(sections, func(text string) bool { return text == "" }), "\n\n")
}
