package harness

import (
	"github.com/spf13/cobra"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/cli"
)

func simulateCommand(kinds []policy.Kind) *cobra.Command {
	var shared experimentFlags
	command := &cobra.Command{
		Use:     "simulate SCENARIO",
		Short:   "Compare policies in the simulator",
		Long:    "Plays a scenario against simulated replicas. Nothing is deployed.",
		Example: "  thaw simulate random --policy openfaas-rps --policy thaw:cold-cost=1h",
		RunE: cli.Action(func(command *cobra.Command, args []string) error {
			plan, err := shared.plan(args[0], kinds)
			if err != nil {
				return err
			}
			return shared.record(command, plan, func(folder *results.Folder) (results.Summary, error) {
				return plan.Simulate(command.Context(), folder)
			})
		}),
	}
	shared.register(command)
	return command
}
