// Package tracecmd is the thaw trace command, and what other commands share with it to open a trace.
package tracecmd

import "github.com/spf13/cobra"

// Command is thaw trace.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trace",
		Short: "Import recorded traffic from Prometheus, or describe a trace",
	}
	return cmd
}
