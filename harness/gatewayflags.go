package harness

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/thaw/thaw/harness/experiment"
	"github.com/thaw/thaw/harness/remote"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/installation"
)

// gatewayFlags point eval at an installation, in place of the embedded platform.
type gatewayFlags struct {
	installation.Flags
	probeTime time.Duration
	// own has all of these flags. The command has those of them whose names were free.
	own *pflag.FlagSet
	// embedded names the flags that set up the embedded platform.
	embedded []string
}

func registerProbeTime(set *pflag.FlagSet, into *time.Duration) {
	*into = remote.ProbeTime
	set.Func("probe-time", "watch for another autoscaler for this `TIME` (default "+remote.ProbeTime.String()+")", func(text string) (err error) {
		*into, err = wholeSeconds(text, time.Second)
		return err
	})
}

// register also calls registerEmbedded, to learn which flags are the embedded platform's.
func (f *gatewayFlags) register(command *cobra.Command, registerEmbedded func()) {
	set, common := command.Flags(), map[string]bool{}
	set.VisitAll(func(flag *pflag.Flag) { common[flag.Name] = true })
	registerEmbedded()
	set.VisitAll(func(flag *pflag.Flag) {
		if !common[flag.Name] {
			f.embedded = append(f.embedded, flag.Name)
		}
	})
	f.own = pflag.NewFlagSet("", pflag.ContinueOnError)
	f.Register(f.own)
	registerProbeTime(f.own, &f.probeTime)
	set.AddFlagSet(f.own)
}

// chosen reports whether --gateway was given, and refuses the flags that would then, or otherwise, be ignored.
func (f *gatewayFlags) chosen(command *cobra.Command) (bool, error) {
	chosen := command.Flags().Changed("gateway")
	var problems []error
	command.Flags().Visit(func(flag *pflag.Flag) {
		switch isOwn, isEmbedded := f.own.Lookup(flag.Name) != nil, slices.Contains(f.embedded, flag.Name); {
		case isOwn && isEmbedded:
			problems = append(problems, f.own.Set(flag.Name, flag.Value.String()))
		case isOwn && !chosen:
			problems = append(problems, fmt.Errorf("--%s needs --gateway", flag.Name))
		case isEmbedded && chosen:
			problems = append(problems, fmt.Errorf("--%s is for the embedded platform, so it cannot go with --gateway", flag.Name))
		}
	})
	return chosen, cli.Exit(cli.BadInput, errors.Join(problems...))
}

// evaluate says all that it can before it deploys, and again before the first arm.
func (f *gatewayFlags) evaluate(command *cobra.Command, shared *experimentFlags, plan *experiment.Plan) error {
	ctx, progress := command.Context(), newProgress(command.ErrOrStderr())
	site, err := f.Open()
	if err != nil {
		return cli.Exit(cli.BadInput, err)
	}
	defer site.Invoker.CloseIdleConnections()
	visit, err := plan.Visit(site, f.probeTime, progress.show)
	if err != nil {
		return cli.Exit(cli.BadInput, err)
	}
	if err := visit.Connect(ctx); err != nil {
		return unlessInterrupted(ctx, fmt.Errorf("%w\n'thaw doctor' with the same flags says what to change", err))
	}
	lines, err := visit.Check(ctx)
	if err != nil {
		return unlessInterrupted(ctx, cli.Exit(cli.BadInput, err))
	}
	progress.say(lines)
	if lines, err = visit.Probe(ctx); errors.Is(err, experiment.ErrUnfit) {
		return cli.Exit(cli.BadInput, err)
	} else if _, mustBeSeen := errors.AsType[*remote.LeftBehind](err); mustBeSeen {
		return err
	} else if err != nil {
		return unlessInterrupted(ctx, err)
	}
	progress.say(lines)
	return shared.record(command, plan, func(folder *results.Folder) (results.Summary, error) {
		defer progress.end()
		return visit.Run(ctx, folder)
	})
}
