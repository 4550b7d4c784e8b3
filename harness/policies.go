package harness

import (
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/cli"
)

func policiesCommand(kinds []policy.Kind) *cobra.Command {
	return &cobra.Command{
		Use:     "policies",
		Short:   "List the policies and their keys",
		Long:    "A policy's SPEC is its name, or name:key=value,key=value.",
		Example: "  thaw policies",
		Args:    cobra.NoArgs,
		RunE: cli.Action(func(command *cobra.Command, _ []string) error {
			columns := tabwriter.NewWriter(command.OutOrStdout(), 0, 0, 2, ' ', 0)
			for _, kind := range kinds {
				summary := kind.Summary
				if kind.Emulated {
					summary += " (emulated)"
				}
				fmt.Fprintf(columns, "%s\t%s\n", kind.Name, summary)
				listKeys(columns, kind.Keys)
			}
			return columns.Flush()
		}),
	}
}

func listKeys(columns *tabwriter.Writer, keys []policy.Key) {
	for _, key := range keys {
		fmt.Fprintf(columns, "  %s=%s\t  %s\n", key.Name, key.Default, key.Help)
	}
}
