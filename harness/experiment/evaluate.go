package experiment

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/load"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/harness/sim"
	"github.com/thaw/thaw/harness/workload"
	"github.com/thaw/thaw/internal/clock"
	"github.com/thaw/thaw/internal/durations"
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
	// RealTime says that no idle time is skipped.
	RealTime bool
}

// Evaluation is a plan that is ready to run live.
type Evaluation struct {
	*Plan
	Live
	secrets map[string][]byte
}

// Live checks what only a live run needs. It starts and writes nothing.
func (p *Plan) Live(live Live) (*Evaluation, error) {
	e, err := p.newEvaluation(live)
	if err != nil {
		return nil, err
	}
	var deployments []stack.Function
	for _, m := range p.members {
		deployments = append(deployments, m.Function)
	}
	e.secrets, err = p.Stack.Secrets(live.SecretsDir, deployments)
	return e, err
}

func (p *Plan) newEvaluation(live Live) (*Evaluation, error) {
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
	return e, nil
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
		measured, err := e.runEmbedded(ctx, runtime, fresh, e.announceArm(index, spec))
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

func (e *Evaluation) announceArm(index int, spec policy.Spec) Progress {
	progress := Progress{Arm: index + 1, Arms: e.turns(), Policy: spec.Text, Requests: e.requests, Length: e.traffic.Length, RealTime: e.RealTime}
	e.Progress(progress)
	return progress
}

// stage is where one arm is played: an embedded platform, or a part of someone's installation.
type stage interface {
	// setUp deploys the functions as the history left them, and says where to send the load.
	// It calls waiting now and then.
	setUp(ctx context.Context, states []sim.State, waiting func()) (load.Config, error)
	// begin is called as scoring begins, and gives the conductor what it is to drive.
	begin(ctx context.Context, arm *conductor) error
	// finish follows begin, and returns the requests once they have ended.
	finish(generator *load.Generator) []results.Request
	// close removes the functions, even if ctx has ended.
	close(ctx context.Context) error
}

// rig is what every stage is built round.
type rig struct {
	*Evaluation
	ticks   *clock.Clock
	watched *recorder
}

// play runs the scored period of an arm whose history has left the functions in the given states.
func (e *Evaluation) play(run context.Context, states []sim.State, progress Progress, build func(rig) (stage, error)) (outcome, error) {
	ctx, abort := context.WithCancelCause(run)
	defer abort(nil)
	start := workload.Epoch.Add(e.traffic.History)
	ticks, watched := clock.New(start.Add(-setUpMargin)), newRecorder(abort)
	stage, err := build(rig{e, ticks, watched})
	if err != nil {
		return outcome{}, err
	}
	show := func(status load.Status, now time.Time) {
		progress.Answered, progress.Failed = status.Answered, status.Failed
		progress.Elapsed, progress.Delay = max(now.Sub(start), 0), watched.awaited()
		e.Progress(progress)
	}
	config, err := stage.setUp(ctx, states, func() { show(load.Status{}, start) })
	if err != nil {
		return outcome{}, errors.Join(err, stage.close(run))
	}

	generator := load.New(ctx, config, e.traffic)
	watched.moveSetUp(start.Sub(ticks.Now()))
	arm := &conductor{clock: ticks, start: start, end: start.Add(e.traffic.Length), report: show}
	if err := stage.begin(ctx, arm); err != nil {
		return outcome{}, errors.Join(err, stage.close(run))
	}
	err = arm.conduct(ctx, generator)
	abort(err)
	requests, end := stage.finish(generator), ticks.Now()
	if err == nil {
		err = errors.Join(allFailed(requests), e.traceErr())
	} else {
		progress.Delay = "stopping and saving"
		e.Progress(progress)
	}
	err = errors.Join(err, stage.close(run))
	progress.Delay, progress.Finished = "", true
	e.Progress(progress)

	records := &results.Records{Start: start, Requests: requests, Replicas: watched.events, Usage: watched.samples}
	return outcome{scores: watched.score(records, end, e.model.Functions, e.Scenario.SLO), records: records}, err
}

func (r rig) loadConfig(gateway string, states []sim.State) load.Config {
	// The gateway gives up first, so that its answer says what the request waited for.
	config := load.Config{Gateway: gateway, Clock: r.ticks, Requests: r.requests, Timeout: 2*r.Scenario.Platform.Timeout + 5*time.Second}
	for i, function := range r.model.Functions {
		config.Targets = append(config.Targets, load.Target{
			Name: function.Name, Request: r.members[i].request, Slots: function.Slots, Called: states[i].Called,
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
