package harness

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/builtin"
	"github.com/thaw/thaw/harness/experiment"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/internal/cli"
)

func evalCommand(kinds []policy.Kind) *cobra.Command {
	var (
		shared   experimentFlags
		embedded platformFlags
		gateway  gatewayFlags
		live     experiment.Live
	)
	command := &cobra.Command{
		Use:   "eval (SCENARIO | --trace PATH)",
		Short: "Compare policies on real running functions",
		Long: "Deploys the functions on an embedded OpenFaaS-compatible platform, gives each policy the same\n" +
			"simulated history, and sends the same load under each. Idle time is skipped.\n\n" +
			"With --gateway it uses copies of the functions on that installation, in real time, and compares\n" +
			"the installation's own autoscaler (platform) with thaw unless --policy says otherwise.",
		Example: "  thaw eval sequential --quick\n" +
			"  thaw eval parallel --policy openfaas-rps:idle=30m --policy thaw\n" +
			"  thaw eval my-scenario.yaml --stack stack.yml\n" +
			"  thaw eval trace --trace week.csv --history 5d --window 2h\n" +
			"  thaw eval burst --gateway https://faas.example.com --prometheus http://127.0.0.1:9090",
		Args: shared.checkArgs,
		RunE: cli.Action(func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			if len(args) == 0 {
				args = []string{"trace"}
			}
			onGateway, err := gateway.chosen(command)
			if err != nil {
				return err
			}
			if onGateway && len(shared.policies) == 0 {
				shared.policies = experiment.GatewayPolicies
			}
			plan, badPlan := shared.plan(ctx, args, experiment.Inputs{Kinds: kinds})
			if badPlan == nil {
				defer plan.Close()
			}
			password, badPlatform := embedded.check()
			if err := errors.Join(badPlan, badPlatform); err != nil {
				return err
			}
			if err := loadModels(ctx, plan); err != nil {
				return err
			}
			if onGateway {
				return gateway.evaluate(command, &shared, plan)
			}
			progress := newProgress(command.ErrOrStderr())
			live.Listen, live.MetricsListen, live.Password = embedded.listen, embedded.metricsListen, password
			live.Progress = progress.show
			evaluation, err := plan.Live(live)
			if err != nil {
				return cli.Exit(cli.BadInput, err)
			}
			progress.say(evaluation.Announcement())
			return embedded.withRuntime(ctx, func(runtime runtimes.Runtime) error {
				progress.announce(runtime.Info())
				if err := evaluation.Check(ctx, runtime); err != nil {
					if ctx.Err() != nil {
						return experiment.ErrInterrupted
					} else if errors.Is(err, builtin.ErrNoBinary) {
						return err
					}
					return cli.Exit(cli.BadInput, err)
				}
				return shared.record(command, plan, func(folder *results.Folder) (results.Summary, error) {
					defer progress.end()
					return evaluation.Run(ctx, runtime, folder)
				})
			})
		}),
	}
	shared.register(command)
	command.Flags().BoolVar(&live.RealTime, "real-time", false, "do not skip idle time; needed when another autoscaler is in charge")
	gateway.register(command, func() {
		embedded.register(command, "127.0.0.1:0", "127.0.0.1:0")
		command.Flags().StringVar(&live.SecretsDir, "secrets", "", "a `DIR` with a file for each secret (default .secrets beside the stack)")
	})
	return command
}

func loadModels(ctx context.Context, plan *experiment.Plan) error {
	return unlessInterrupted(ctx, cli.Exit(cli.BadInput, plan.LoadModels(ctx)))
}

func unlessInterrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return experiment.ErrInterrupted
	}
	return err
}
