package agentd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"time"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/loop"
	"github.com/thaw/thaw/agentd/model"
	"github.com/thaw/thaw/agentd/monitor"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/state"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/installation"
)

// compareEvery is how often a dry run's comparison is logged.
const compareEvery policy.Seconds = 60 * 60

// daemon is one run of agentd.
type daemon struct {
	loop.Config
	site *installation.Installation
	spec policy.Spec
	lag  policy.Seconds
	// history is zero if none is to be read.
	history time.Duration
	// stateDir is empty for the default.
	stateDir string
	listen   string
	// mustListen says that the address was asked for.
	mustListen bool
	stdout     io.Writer

	monitor *monitor.Monitor
	// files is nil while nothing is kept on disk.
	files *state.Store
}

func (d *daemon) run(ctx context.Context) (err error) {
	keeper, err := model.Open(ctx, d.spec)
	if _, service := errors.AsType[*url.Error](err); service || errors.Is(err, model.ErrInUse) {
		return err
	} else if err != nil {
		return cli.Exit(cli.BadInput, err)
	}
	defer keeper.Close()

	d.monitor = monitor.New(monitor.About{
		Version: cli.Version(), Policy: d.spec.Text, Gateway: d.site.URL, DryRun: d.DryRun, StartedAt: time.Now().UTC(),
	})
	defer func() { err = errors.Join(err, d.closeState()) }()
	newFolder, err := d.openKnownState()
	if err != nil {
		return err
	}
	stopServing, err := d.serve()
	if err != nil {
		return err
	}
	defer stopServing()
	scope := "those labelled " + loop.ManageLabel + "=true"
	if d.All {
		scope = "all"
	}
	d.Log.Info("started", "version", cli.Version(), "policy", d.spec.Text, "functions", scope, "dry_run", d.DryRun)

	functions, err := d.awaitGateway(ctx)
	if err == nil && ctx.Err() == nil {
		err = d.attachState(newFolder, functions)
	}
	if err != nil {
		return err
	}
	if len(functions) > 0 && !slices.ContainsFunc(functions, d.Manages) {
		d.Log.Warn("no function has that label yet, so none will be scaled; add it, or pass --all")
	}
	d.warmUp(ctx, keeper.Spec, functions)
	d.runLoop(ctx, keeper)
	d.Log.Info("stopped; replica counts and limits are left as they are")
	return keeper.Save()
}

func (d *daemon) serve() (stop func(), err error) {
	if d.listen == off {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", d.listen)
	switch {
	case err == nil:
		d.Log.Info("serving /healthz, /readyz, /status and /metrics", "address", listener.Addr().String())
		return d.monitor.Serve(listener, d.Log), nil
	case d.mustListen:
		return nil, fmt.Errorf("--listen: %w", err)
	}
	d.Log.Warn("status and metrics are not served; choose another address with --listen", "error", err)
	return func() {}, nil
}

func (d *daemon) runLoop(ctx context.Context, keeper *model.Keeper) {
	var running *loop.Loop
	saveModel := saver(keeper.Save, d.Log)
	compare := every(compareEvery, func() { monitor.LogDryRun(d.Log, running) })
	d.Group = control.NewGroup(keeper.Policy, d.lag)
	d.AfterTick = func(now policy.Time) {
		d.monitor.Ticked()
		saveModel(now)
		compare(now)
	}
	running = loop.New(d.Config)
	d.monitor.Watch(running)
	running.Run(ctx, time.Now)
	if d.DryRun {
		monitor.SummarizeDryRun(d.stdout, d.spec.Text, running)
	}
}

// every returns what the loop calls between ticks to have work done once a period, from a period after the first.
func every(period policy.Seconds, work func()) func(now policy.Time) {
	var due policy.Time
	return func(now policy.Time) {
		if now < due {
			return
		}
		if due != 0 {
			work()
		}
		due = now + period
	}
}
