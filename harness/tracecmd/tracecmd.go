// Package tracecmd is the thaw trace command, and what other commands share with it to open a trace.
package tracecmd

import "github.com/spf13/cobra"

// Command is thaw trace.
func Command() *cobra.Command {
	command := &cobra.Command{
		Use:   "trace",
		Short: "Import recorded traffic from Prometheus, or describe a trace",
		Example: `  thaw trace import --prometheus http://127.0.0.1:9090 --out week.csv.gz
  thaw trace info week.csv.gz`,
	}
	command.AddCommand(importCommand(), infoCommand())
	return command
}
