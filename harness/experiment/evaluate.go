package experiment

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/loop"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/load"
	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/harness/sim"
	"github.com/thaw/thaw/harness/workload"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/clock"
	"github.com/thaw/thaw/internal/demand"
	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/plain"
	"github.com/thaw/thaw/internal/stack"
)

const (
	// setUpMargin starts an arm's clock this long before scoring, so that setting up is never scored.
	setUpMargin = 24 * time.Hour
	// cleanUpTimeout is how long replicas get to drain before they are killed.
	cleanUpTimeout = 10 * time.Second
)

// Live says how to run on real replicas.
type Live struct {
	// RealTime turns skipping off.
	RealTime bool
	// SecretsDir holds a file for each secret. Empty means .secrets beside the stack.
	SecretsDir string
	// Listen, MetricsListen and Password let another autoscaler attach. They are chosen freely if empty.
	Listen, MetricsListen, Password string
	// Progress is called often, from one goroutine.
	Progress func(Progress)
}

// Progress is how far a live run has got.
type Progress struct {
	// Arm counts from 1.
	Arm, Arms                  int
	Policy                     string
	Answered, Failed, Requests int
	// Delay says why the run is not getting on, if it is not.
	Delay string
	// Elapsed is the experiment's time since scoring began.
	Elapsed, Length time.Duration
	Finished        bool
}

// Evaluation is a plan that is ready to run live.
type Evaluation struct {
	*Plan
	Live
	secrets  map[string][]byte
	requests int
}

// Live checks what only a live run needs. It starts and writes nothing.
func (p *Plan) Live(live Live) (*Evaluation, error) {
	e := &Evaluation{Plan: p, Live: live}
	for _, spec := range p.specs {
		if err := spec.CheckRunnable(); err != nil {
			return nil, err
		}
	}
	var fits bool
	if e.requests, fits = p.countRequests(); !fits {
		return nil, fmt.Errorf("%s: a live run sends at most %d requests a policy; use 'thaw simulate' for more", p.Scenario.File, MaxRecords)
	}
	var deployments []stack.Function
	for _, m := range p.members {
		deployments = append(deployments, m.Function)
	}
	var err error
	e.secrets, err = p.Stack.Secrets(live.SecretsDir, deployments)
	return e, err
}

// Announcement is what to say before a replay starts. Other scenarios say it themselves.
func (e *Evaluation) Announcement() []string {
	if e.trace == nil {
		return nil
	}
	source := fmt.Sprintf("%q", e.trace.Name)
	if e.trace.Synthetic {
		source = "the SYNTHETIC trace"
	}
	lines := []string{fmt.Sprintf("Replaying %s of %s after %s of history: %s to %s under each policy",
		durations.Format(e.traffic.Length), source, durations.Format(e.traffic.History),
		plain.Plural(int64(e.requests), "request"), plain.Plural(int64(len(e.members)), "function"))}
	if e.Trace.ByName {
		var names []string
		for _, m := range e.members {
			names = append(names, m.Service)
		}
		lines = append(lines, "These functions of yours will really run, with their secrets and any side effects: "+strings.Join(names, ", "))
	}
	return append(lines, e.notes...)
}

// Check makes sure that the runtime can run every function, fetching or making images as needed.
// It sets aside the policies that need what the runtime lacks, so it must come before Run.
func (e *Evaluation) Check(ctx context.Context, runtime runtimes.Runtime) error {
	if err := e.setResizersAside(e.lackToResize(runtime.Info())); err != nil {
		return err
	}
	for i, m := range e.members {
		spec := runtimes.Spec{Name: m.Service, Image: m.Image, Env: m.EnvVars, Limits: e.model.Functions[i].Limits}
		if err := runtime.Check(ctx, spec); err != nil {
			return e.aboutFunction(m.Function, err)
		}
	}
	return nil
}

// Run runs every arm, each on a fresh platform.
func (e *Evaluation) Run(ctx context.Context, runtime runtimes.Runtime, folder *results.Folder) (results.Summary, error) {
	summary, info := e.newSummary(results.Live), runtime.Info()
	summary.Runtime = &info
	summary.Notes = append(summary.Notes, e.partlyResizable(hasBothLimits, "a function to have both limits")...)
	if e.RealTime {
		summary.Mode = results.RealTime
	}
	err := e.runArms(ctx, folder, &summary, func(ctx context.Context, index int, spec policy.Spec, fresh policy.Policy) (outcome, error) {
		progress := Progress{Arm: index + 1, Arms: len(e.specs), Policy: spec.Text, Requests: e.requests, Length: e.traffic.Length}
		e.Progress(progress)
		measured, err := e.runArm(ctx, runtime, fresh, progress)
		if err != nil {
			return measured, err
		}
		if lacking := lackOfUsage(spec.Kind.Needs, measured.records); lacking != nil {
			return outcome{}, lacking
		}
		return measured, nil
	})
	return e.conclude(ctx, folder, summary, err)
}

func (e *Evaluation) runArm(ctx context.Context, runtime runtimes.Runtime, fresh policy.Policy, progress Progress) (outcome, error) {
	group := control.NewGroup(fresh, e.model.MetricsLag)
	states, err := sim.PlayHistory(ctx, &e.model, group, e.traffic)
	if err != nil {
		return outcome{}, err
	}

	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	start := workload.Epoch.Add(e.traffic.History)
	ticks, watched := clock.New(start.Add(-setUpMargin)), newRecorder(abort)
	gateway, err := platform.Start(platform.Config{
		Runtime: runtime, Listen: e.Listen, MetricsListen: e.MetricsListen, Password: e.Password,
		Now: ticks.Now, Timeout: e.Scenario.Platform.Timeout, MetricsLag: e.Scenario.Platform.MetricsLag,
		DeployAtZero: true, Version: cli.Version(), Observer: watched,
	})
	if err != nil {
		return outcome{}, err
	}
	show := func(status load.Status, now time.Time) {
		progress.Answered, progress.Failed = status.Answered, status.Failed
		progress.Elapsed, progress.Delay = max(now.Sub(start), 0), watched.awaited()
		e.Progress(progress)
	}
	agent, err := e.setUp(ctx, gateway, group, states)
	for quiet := false; err == nil && !quiet; quiet, _ = gateway.Activity() {
		show(load.Status{}, start)
		err = ticks.WaitUntil(ctx, ticks.Now().Add(lookEvery))
	}
	if err != nil {
		return outcome{}, errors.Join(err, CleanUp(ctx, gateway.Close))
	}

	generator := load.New(ctx, e.loadConfig(gateway, ticks, states), e.traffic)
	watched.moveSetUp(start.Sub(ticks.Now()))
	ticks.JumpTo(start)
	arm := &conductor{
		clock: ticks, platform: gateway, agent: agent, skip: !e.RealTime,
		end: start.Add(e.traffic.Length), lag: policy.SecondsIn(e.Scenario.Platform.MetricsLag),
		report: show,
	}
	err = arm.conduct(ctx, generator)
	abort(err)
	requests, end := generator.Wait(), ticks.Now()
	if err == nil {
		err = errors.Join(allFailed(requests), e.traceErr())
	} else {
		progress.Delay = "stopping and saving"
		e.Progress(progress)
	}
	err = errors.Join(err, CleanUp(ctx, gateway.Close))
	progress.Delay, progress.Finished = "", true
	e.Progress(progress)

	records := &results.Records{Start: start, Requests: requests, Replicas: watched.events, Usage: watched.samples}
	return outcome{scores: watched.score(records, end, e.model.Functions, e.Scenario.SLO), records: records}, err
}

// setUp deploys through the API, and asks for the replicas that the history left each function.
func (e *Evaluation) setUp(ctx context.Context, gateway *platform.Platform, group *control.Group, states []sim.State) (*loop.Loop, error) {
	client, badGateway := openfaas.NewClient(gateway.URL(), gateway.Password())
	metrics, badMetrics := demand.NewPage(gateway.MetricsURL())
	if err := errors.Join(badGateway, badMetrics); err != nil {
		return nil, err
	}
	for name, value := range e.secrets {
		if err := client.CreateSecret(ctx, openfaas.Secret{Name: name, RawValue: value}); err != nil {
			return nil, err
		}
	}
	for i, function := range e.members {
		if err := client.Deploy(ctx, function.Deployment); err != nil {
			return nil, err
		}
		if err := client.Scale(ctx, function.Service, openfaas.DefaultNamespace, states[i].Replicas); err != nil {
			return nil, err
		}
	}
	return loop.New(loop.Config{
		Gateway: client, Demand: metrics, Group: group, All: true,
		Slots: e.slots(), Log: slog.New(slog.DiscardHandler),
	}), nil
}

func (e *Evaluation) loadConfig(gateway *platform.Platform, ticks *clock.Clock, states []sim.State) load.Config {
	// The gateway gives up first, so that its answer says what the request waited for.
	config := load.Config{Gateway: gateway.URL(), Clock: ticks, Requests: e.requests, Timeout: 2*e.Scenario.Platform.Timeout + 5*time.Second}
	for i, function := range e.model.Functions {
		config.Targets = append(config.Targets, load.Target{
			Name: function.Name, Request: e.members[i].request, Slots: function.Slots, Called: states[i].Called,
		})
	}
	return config
}

// CleanUp gives a close function a bounded time of its own, since ctx may already have ended.
func CleanUp(ctx context.Context, closer func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	return closer(ctx)
}
