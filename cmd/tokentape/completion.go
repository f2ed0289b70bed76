package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/analyze/definitions"
	"github.com/tokentape/tokentape/analyze/query"
)

// addCompletions has the shell complete the names of fields and checks, in those of a command's flags that take them.
func addCompletions(cmd *cobra.Command) {
	checks := func() []string { return query.Vocabulary("findings") }
	for name, complete := range map[string]cobra.CompletionFunc{
		"where":       completeCondition,
		"a":           completeCondition,
		"b":           completeCondition,
		"sort":        completeList(fieldNames),
		"columns":     completeList(fieldNames),
		"group-by":    completeList(func() []string { return append(fieldNames(), "stages", "time:1m", "elapsed:30s") }),
		"ignore":      completeList(checks),
		"explain":     completeList(checks),
		"definitions": completeList(func() []string { return append(definitions.Names(), "all") }),
	} {
		// This fails for a flag that the command lacks, or that has its choices already.
		_ = cmd.RegisterFlagCompletionFunc(name, complete)
	}
}

func fieldNames() []string { return append(query.FieldNames(), "labels.") }

// completeList completes the last of some words with commas between them. It may have a - in front.
func completeList(words func() []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		last := strings.TrimPrefix(typed[strings.LastIndex(typed, ",")+1:], "-")
		return completeWord(typed, last, words()), cobra.ShellCompDirectiveNoFileComp
	}
}

// completeCondition completes a field's name and, after an equals sign, its values if they are known.
func completeCondition(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	last := typed[strings.LastIndex(typed, " ")+1:]
	name, value, hasValue := strings.Cut(last, "=")
	if !hasValue {
		return completeWord(typed, last, fieldNames()), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	field, _ := query.FieldNamed(strings.TrimSuffix(name, "!")) // an unknown field has no values
	return completeWord(typed, value, query.Vocabulary(field.Name)), cobra.ShellCompDirectiveNoFileComp
}

// completeWord returns what was typed, with its end replaced by each word that begins so.
func completeWord(typed, end string, words []string) (completed []string) {
	for _, word := range words {
		if rest, begins := strings.CutPrefix(word, end); begins {
			completed = append(completed, typed+rest)
		}
	}
	return completed
}
