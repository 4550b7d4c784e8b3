// Package agentd is the daemon that runs a scaling policy beside an OpenFaaS gateway.
package agentd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/loop"
	"github.com/thaw/thaw/agentd/model"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/catalog"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/clock"
	"github.com/thaw/thaw/internal/demand"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/stack"
)

// resizePatience leaves most of a tick for scaling.
const resizePatience = 250 * time.Millisecond

type flags struct {
	gateway, metrics, policy, passwordFile, stack string
	metricsLag                                    time.Duration
	all                                           bool
}

// Main runs agentd with the built-in policies and any extra ones, and returns its exit status.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer, extra ...policy.Kind) int {
	var given flags
	command := &cobra.Command{
		Use:   "agentd --gateway URL --metrics URL",
		Short: "Scale OpenFaaS functions by a policy",
		Long: "agentd reads a gateway's metrics every second and scales and resizes through its API.\n" +
			"It scales only functions labelled " + loop.ManageLabel + "=true, unless given --all.\n" +
			"The password comes from " + cli.PasswordVariable + " or --password-file,\n" +
			"and the token of a learning service from " + model.TokenVariable + ".",
		Example: "  agentd --gateway http://127.0.0.1:8080 --metrics http://127.0.0.1:8082 --all",
		Args:    cobra.NoArgs,
		RunE: cli.Action(func(command *cobra.Command, _ []string) error {
			config, spec, err := given.loopConfig(catalog.With(extra...))
			if err != nil {
				return cli.Exit(cli.BadInput, err)
			}
			config.Log = slog.New(slog.NewTextHandler(stderr, nil))
			return run(command.Context(), config, spec, policy.SecondsIn(given.metricsLag))
		}),
	}
	set := command.Flags()
	set.StringVar(&given.gateway, "gateway", "", "the gateway's `URL`")
	set.StringVar(&given.metrics, "metrics", "", "the `URL` of the gateway's metrics")
	set.StringVar(&given.policy, "policy", "thaw", "the policy's `SPEC`; see 'thaw policies'")
	set.BoolVar(&given.all, "all", false, "scale every function")
	set.StringVar(&given.passwordFile, "password-file", "", "read the gateway's password from this `FILE`")
	set.StringVar(&given.stack, "stack", "", "resize on a real OpenFaaS by redeploying from this stack `FILE`")
	set.DurationVar(&given.metricsLag, "metrics-lag", 0, "how late the metrics show a request")
	return cli.Run(ctx, command, args, stdout, stderr)
}

func (f flags) loopConfig(kinds []policy.Kind) (loop.Config, policy.Spec, error) {
	if f.gateway == "" || f.metrics == "" {
		return loop.Config{}, policy.Spec{}, errors.New("both --gateway and --metrics are required; see 'agentd --help'")
	}
	if f.metricsLag < 0 {
		return loop.Config{}, policy.Spec{}, fmt.Errorf("--metrics-lag is %v; it cannot be negative", f.metricsLag)
	}
	spec, badSpec := policy.ParseSpec(f.policy, kinds)
	password, badPassword := cli.Password(f.passwordFile)
	gateway, badGateway := openfaas.NewClient(f.gateway, password)
	metrics, badMetrics := demand.NewPage(f.metrics)
	config := loop.Config{
		Gateway: gateway, Demand: metrics, All: f.all, Slots: control.DefaultSlots, Needs: spec.Kind.Needs, Patience: resizePatience,
	}
	var badStack error
	if f.stack != "" {
		config.Stack, badStack = stack.LoadDeployed(f.stack)
	}
	return config, spec, errors.Join(badSpec, spec.CheckRunnable(), badPassword, badGateway, badMetrics, badStack)
}

func run(ctx context.Context, config loop.Config, spec policy.Spec, lag policy.Seconds) error {
	keeper, err := model.Open(ctx, spec)
	if _, service := errors.AsType[*url.Error](err); service || errors.Is(err, model.ErrInUse) {
		return err
	} else if err != nil {
		return cli.Exit(cli.BadInput, err)
	}
	defer keeper.Close()
	config.Group, config.AfterTick = control.NewGroup(keeper.Policy, lag), saver(keeper.Save, config.Log)

	// A gateway that is down may come back, but a wrong password will not mend itself.
	functions, err := config.Gateway.List(ctx, "")
	if refusal, ok := errors.AsType[*openfaas.APIError](err); ok && refusal.Code == http.StatusUnauthorized {
		return fmt.Errorf("%w; set %s or --password-file to the gateway's password", err, cli.PasswordVariable)
	}
	scope := "those labelled " + loop.ManageLabel + "=true"
	if config.All {
		scope = "all"
	}
	config.Log.Info("started", "version", cli.Version(), "policy", spec.Text, "functions", scope)
	if len(functions) > 0 && !slices.ContainsFunc(functions, config.Manages) {
		config.Log.Warn("no function has that label yet, so none will be scaled; add it, or pass --all")
	}
	loop.New(config).Run(ctx, clock.New(time.Now()))
	config.Log.Info("stopped; replica counts and limits are left as they are")
	return keeper.Save()
}
