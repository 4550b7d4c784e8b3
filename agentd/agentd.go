// Package agentd is the daemon that runs a scaling policy beside an OpenFaaS gateway.
package agentd

import (
	"context"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/thaw/thaw/agentd/loop"
	"github.com/thaw/thaw/agentd/model"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/catalog"
	"github.com/thaw/thaw/internal/cli"
)

const examples = `  # See what the policy would save, and change nothing.
  agentd --gateway http://127.0.0.1:8080 --metrics http://127.0.0.1:8082 --all --dry-run

  # Scale the labelled functions, having first learned from Prometheus's last week.
  agentd --gateway http://gateway.openfaas:8080 --prometheus http://prometheus.openfaas:9090

  # Scale every function within 4 GiB, as a service.
  agentd --gateway http://127.0.0.1:8080 --metrics http://127.0.0.1:8082 --all \
    --memory-budget 4Gi --state /var/lib/thaw --listen :8083 --log-format json`

// Main runs agentd with the built-in policies and any extra ones, and returns its exit status.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer, extra ...policy.Kind) int {
	var given flags
	failure := struct{ io.Writer }{stderr}
	command := &cobra.Command{
		Use:   "agentd --gateway URL (--metrics URL | --prometheus URL)",
		Short: "Scale OpenFaaS functions by a policy",
		Long: "agentd reads a gateway's metrics every second and scales and resizes through its API.\n" +
			"It learns from every function, and scales only those labelled " + loop.ManageLabel + "=true, unless given --all.\n" +
			"The password comes from " + cli.PasswordVariable + " or --password-file,\n" +
			"and the token of a learning service from " + model.TokenVariable + ".",
		Example: examples,
		Args:    cobra.NoArgs,
		RunE: cli.Action(func(command *cobra.Command, _ []string) error {
			log, err := given.logger(stderr)
			if err != nil {
				return cli.Exit(cli.BadInput, err)
			}
			d, err := given.daemon(command.Flags(), catalog.With(extra...))
			if err != nil {
				return cli.Exit(cli.BadInput, err)
			}
			// Past bad usage, all of standard error is the log: what libraries say, and the error that ends the run.
			slog.SetDefault(log)
			failure.Writer = slog.NewLogLogger(log.Handler(), slog.LevelError).Writer()
			d.Log, d.stdout = log, stdout
			return d.run(command.Context())
		}),
	}
	given.register(command.Flags())
	cli.CompleteFlag(command, "policy", cli.Stems(policy.Offers(catalog.With(extra...))))
	cli.CompleteFlag(command, "log-format", cli.Words("text", "json"))
	cli.CompleteFlag(command, "log-level", cli.Words("debug", "info", "warn", "error"))
	return cli.Run(ctx, command, args, stdout, &failure)
}
