// Package harness is the thaw command, which compares scaling policies live or in the simulator.
package harness

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/catalog"
	"github.com/thaw/thaw/harness/tracecmd"
	"github.com/thaw/thaw/internal/cli"
)

// Main runs thaw with the built-in policies and any extra ones, and returns its exit status.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer, extra ...policy.Kind) int {
	kinds := catalog.With(extra...)
	root := &cobra.Command{
		Use:   "thaw",
		Short: "Find the scaling policy that gives OpenFaaS functions the fewest cold starts for their memory",
		Example: "  thaw eval sequential --quick\n" +
			"  thaw simulate --trace synthetic --history 9d\n" +
			"  thaw init && thaw eval scenario.yaml --stack stack.yml",
	}
	root.AddCommand(evalCommand(kinds), simulateCommand(kinds), trainCommand(), reportCommand(), policiesCommand(kinds), upCommand(), doctorCommand(), serveCommand(), tracecmd.Command())
	root.AddCommand(initCommand())
	completeFlags(root, kinds)
	return cli.Run(ctx, root, args, stdout, stderr)
}
