package harness

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/calibrate"
	"github.com/thaw/thaw/harness/experiment"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/progress"
)

func simulateCommand(kinds []policy.Kind) *cobra.Command {
	var (
		shared    experimentFlags
		overrides experiment.Overrides
		simulated experiment.Simulated
		liveRun   string
	)
	command := &cobra.Command{
		Use:   "simulate (SCENARIO | --trace PATH)",
		Short: "Compare policies in the simulator",
		Long: "Plays a scenario or a whole trace against simulated replicas. Nothing is deployed.\n" +
			"Given both, it simulates the replay that 'thaw eval' would run.",
		Example: "  thaw simulate --trace synthetic --history 9d --frontier\n" +
			"  thaw simulate --trace week.csv --history 5d --policy openfaas-rps --policy thaw:cold-cost=1h\n" +
			"  thaw simulate random --cold-start huawei\n" +
			"  thaw simulate parallel --calibrate results/parallel-20260101-120000",
		Args: shared.checkArgs,
		RunE: cli.Action(func(command *cobra.Command, args []string) error {
			inputs := experiment.Inputs{Kinds: kinds, Overrides: overrides}
			if liveRun != "" {
				measured, err := calibrate.FromRun(command.Context(), liveRun)
				if err := unlessInterrupted(command.Context(), cli.Exit(cli.BadInput, err)); err != nil {
					return err
				}
				inputs.Measured = measured
			}
			plan, err := shared.plan(command.Context(), args, inputs)
			if err != nil {
				return err
			}
			defer plan.Close()
			if err := loadModels(command.Context(), plan); err != nil {
				return err
			}
			ctx, task := progress.Begin(command.Context(), "")
			simulated.Progress = func(number, of int, spec string) {
				task.Describe(fmt.Sprintf("[%d/%d] Simulating %s", number, of, spec))
			}
			simulation, err := plan.Simulated(simulated)
			if err != nil {
				return cli.Exit(cli.BadInput, err)
			}
			return shared.record(command, plan, func(folder *results.Folder) (results.Summary, error) {
				defer task.End()
				return simulation.Run(ctx, folder)
			})
		}),
	}
	shared.register(command)
	registerOverrides(command.Flags(), &overrides)
	command.Flags().StringVar(&liveRun, "calibrate", "", "take times and memory use from the live run in `DIR`")
	command.Flags().BoolVar(&simulated.Frontier, "frontier", false, "also sweep each policy's main setting, and compare at the baseline's idle memory")
	command.Flags().BoolVar(&simulated.Records, "records", false, "store every request and replica, as a live run does")
	return command
}
