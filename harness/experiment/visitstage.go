package experiment

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/loop"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/census"
	"github.com/thaw/thaw/harness/load"
	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/harness/remote"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/sim"
	"github.com/thaw/thaw/internal/openfaas"
)

// tickPatience is how long a tick waits for a scale call, which then goes on behind the next.
const tickPatience = 500 * time.Millisecond

// visitStage is one arm's copies of the functions on an installation, which tells nothing unless it is polled.
type visitStage struct {
	*Visit
	spec policy.Spec
	rig  rig
	// functions are the model's, within what the installation allows.
	functions []sim.Function
	carried   *understudy
	batch     *remote.Batch
	// agent is nil if scaling is left to the installation.
	agent     *loop.Loop
	decidedAt time.Time
	// hampered counts the ticks at which some function could not be seen or scaled.
	hampered int
	watch    *remote.Watch
	watching sync.WaitGroup
}

func (s *visitStage) run(ctx context.Context, fresh policy.Policy, progress Progress) (outcome, error) {
	model, allowed := s.model, s.found.Allowed
	model.Functions = slices.Clone(model.Functions)
	for i := range model.Functions {
		bounds := &model.Functions[i].Scaling
		bounds.Min, bounds.Max = min(bounds.Min, allowed.Most), min(bounds.Max, allowed.Most)
		bounds.NeverZero = bounds.NeverZero || allowed.Least > 0
	}
	s.functions, s.carried = model.Functions, newUnderstudy(fresh)
	states, err := sim.PlayHistory(ctx, &model, control.NewGroup(s.carried.policy(), model.MetricsLag), s.traffic)
	if err != nil {
		return outcome{}, err
	}
	return s.play(ctx, states, progress, func(r rig) (stage, error) {
		s.rig, s.batch = r, s.guest.NewBatch()
		return s, nil
	})
}

func (s *visitStage) setUp(ctx context.Context, states []sim.State, waiting func()) (load.Config, error) {
	config := s.rig.loadConfig(s.site.URL, states)
	config.Transport, config.Judge = s.site.Invoker, s.judge
	copies := make([]*remote.Copy, len(s.fitted))
	for i, function := range s.fitted {
		deployment := s.guest.ForPlatform(function, s.functions[i].Scaling)
		if runsPolicy(s.spec) {
			deployment = s.guest.ForPolicy(function, s.functions[i].Scaling)
		}
		var err error
		if copies[i], err = s.batch.Deploy(ctx, deployment); err != nil {
			return config, s.aboutFunction(s.members[i].Function, err)
		}
		config.Targets[i].Route = copies[i].Route
		waiting()
	}
	// Every arm's functions have started once, so none pays alone for a first pull.
	for i, c := range copies {
		status, err := s.batch.AwaitStarted(ctx, c)
		if err != nil {
			return config, s.aboutFunction(s.members[i].Function, err)
		}
		s.carried.alias(status.QualifiedName(), s.functions[i].Name)
		waiting()
	}
	if leavesToPlatform(s.spec) {
		return config, nil
	}
	s.agent = loop.New(loop.Config{
		Gateway: s.site.Gateway, Namespaces: []string{s.namespace}, Only: s.batch.Owns, All: true,
		Demand: s.site.NewDemand(), Group: control.NewGroup(s.carried.policy(), s.model.MetricsLag),
		Slots: s.slots(), Patience: tickPatience, Log: slog.New(slog.DiscardHandler),
	})
	return config, s.leaveAsHistoryDid(ctx, copies, states)
}

func (s *visitStage) leaveAsHistoryDid(ctx context.Context, copies []*remote.Copy, states []sim.State) error {
	for i, c := range copies {
		if err := s.batch.Scale(ctx, c, states[i].Replicas); err != nil {
			return err
		}
	}
	for i, c := range copies {
		if err := s.batch.AwaitSettled(ctx, c, states[i].Replicas); err != nil {
			return err
		}
	}
	s.batch.AwaitMetrics(ctx, s.probeTime)
	return ctx.Err()
}

func (s *visitStage) begin(ctx context.Context, arm *conductor) (err error) {
	ticks := s.rig.ticks
	if s.watch, err = s.batch.Watch(ctx, ticks.Now); err != nil {
		return err
	}
	// The clock is about to jump over the set-up's spare time.
	s.watch.Move(arm.start.Sub(ticks.Now()))
	ticks.JumpTo(arm.start)
	s.watching.Go(func() {
		if err := s.watch.Run(ctx); err != nil {
			s.rig.watched.abort(err)
		}
	})
	if s.agent != nil {
		arm.decide, s.decidedAt = s.decide, time.Now()
	}
	return nil
}

// decide outlasts failures that may pass, but not another writer.
func (s *visitStage) decide(ctx context.Context, now policy.Time) (policy.Time, error) {
	next, err := s.agent.Step(ctx, now)
	status := s.agent.Status()
	states := status.States
	if states[loop.Contested] > 0 {
		functions := s.agent.Functions(false)
		f := functions[slices.IndexFunc(functions, func(f loop.FunctionStatus) bool { return f.State == loop.Contested })]
		return next, fmt.Errorf("stopped, since another autoscaler began to fight over %s (%s): %s", f.Name, f.Problem, remote.SwitchOff(s.guest.Provider))
	}
	if err == nil && status.Problem == "" && states[loop.Managed] == len(s.functions) {
		s.decidedAt = time.Now()
	} else if s.hampered++; time.Since(s.decidedAt) > remote.LongestOutage {
		return next, fmt.Errorf("the policy could not see or scale its functions for %v: %s", remote.LongestOutage, s.problem())
	}
	return next, nil
}

func (s *visitStage) problem() string {
	for _, f := range s.agent.Functions(false) {
		if f.Problem != "" {
			return f.Problem
		}
	}
	return s.agent.Status().Problem
}

// finish has the generator call judge, once the polling has stopped.
func (s *visitStage) finish(generator *load.Generator) []results.Request {
	s.watching.Wait()
	return generator.Wait()
}

// judge also gives the recorder the lives of the function's replicas.
func (s *visitStage) judge(target int, exchanges []load.Exchange) []load.Verdict {
	function := s.functions[target]
	count := census.Take(s.watch.Polls[target], exchanges, function.Slots, s.rig.ticks.Now())
	for i, life := range count.Lives {
		tell := func(at time.Time, state platform.State, busy time.Duration) {
			s.rig.watched.Replica(platform.ReplicaEvent{
				At: at, Function: function.Name, Replica: fmt.Sprintf("%s-%d", function.Name, i+1), State: state, Limits: s.enforced(function.Limits), Busy: busy,
			})
		}
		if tell(life.Asked, platform.Starting, 0); !life.Ready.IsZero() {
			tell(life.Ready, platform.Ready, 0)
		}
		tell(life.Gone, platform.Gone, life.Busy)
	}
	return count.Verdicts
}

func (s *visitStage) enforced(limits openfaas.Limits) openfaas.Limits {
	if s.guest.Provider.Faasd() {
		limits.MilliCPU = 0
	}
	return limits
}

func (s *visitStage) close(ctx context.Context) error { return s.batch.Close(ctx) }

// notes say what the arm could not see.
func (s *visitStage) notes() (notes []string) {
	var unseen time.Duration
	if s.watch != nil {
		for _, polls := range s.watch.Polls {
			unseen = max(unseen, polls.Unseen())
		}
	}
	if unseen > 0 {
		notes = append(notes, fmt.Sprintf("Under %s, the status could not be polled for %v. For that time, replicas are unknown and taken to have changed half-way, and cold starts are judged by timing alone.",
			s.spec.Text, unseen.Round(time.Second)))
	}
	if s.hampered > 0 {
		notes = append(notes, fmt.Sprintf("Under %s, %d of %d ticks had no data for some function, or could not scale it.", s.spec.Text, s.hampered, s.agent.Status().Totals.Ticks))
	}
	return notes
}
