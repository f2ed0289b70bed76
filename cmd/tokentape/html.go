package main

import "github.com/spf13/cobra"

func addReportTextFlag(cmd *cobra.Command, text *bool) {
	cmd.Flags().BoolVar(text, "text", false, "put prompts and output in the html report")
}
