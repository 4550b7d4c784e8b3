package experiment

import (
	"context"
	"errors"
	"log/slog"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/loop"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/load"
	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/harness/sim"
	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/demand"
	"github.com/thaw/thaw/internal/openfaas"
)

// embeddedStage is a platform of the arm's own, which tells the recorder all that its replicas do.
type embeddedStage struct {
	rig
	gateway *platform.Platform
	group   *control.Group
	agent   *loop.Loop
}

func (e *Evaluation) runEmbedded(ctx context.Context, runtime runtimes.Runtime, fresh policy.Policy, progress Progress) (outcome, error) {
	group := control.NewGroup(fresh, e.model.MetricsLag)
	states, err := sim.PlayHistory(ctx, &e.model, group, e.traffic)
	if err != nil {
		return outcome{}, err
	}
	return e.play(ctx, states, progress, func(r rig) (stage, error) {
		gateway, err := platform.Start(platform.Config{
			Runtime: runtime, Listen: e.Listen, MetricsListen: e.MetricsListen, Password: e.Password,
			Now: r.ticks.Now, Timeout: e.Scenario.Platform.Timeout, MetricsLag: e.Scenario.Platform.MetricsLag,
			DeployAtZero: true, Version: cli.Version(), Observer: r.watched,
		})
		return &embeddedStage{rig: r, gateway: gateway, group: group}, err
	})
}

func (s *embeddedStage) setUp(ctx context.Context, states []sim.State, waiting func()) (load.Config, error) {
	err := s.deploy(ctx, states)
	for quiet := false; err == nil && !quiet; quiet, _ = s.gateway.Activity() {
		waiting()
		err = s.ticks.WaitUntil(ctx, s.ticks.Now().Add(lookEvery))
	}
	return s.loadConfig(s.gateway.URL(), states), err
}

// deploy goes through the API, and asks for the replicas that the history left each function.
func (s *embeddedStage) deploy(ctx context.Context, states []sim.State) error {
	client, badGateway := openfaas.NewClient(s.gateway.URL(), s.gateway.Password())
	metrics, badMetrics := demand.NewPage(s.gateway.MetricsURL())
	if err := errors.Join(badGateway, badMetrics); err != nil {
		return err
	}
	for name, value := range s.secrets {
		if err := client.CreateSecret(ctx, openfaas.Secret{Name: name, RawValue: value}); err != nil {
			return err
		}
	}
	for i, function := range s.members {
		if err := client.Deploy(ctx, function.Deployment); err != nil {
			return err
		}
		if err := client.Scale(ctx, function.Service, openfaas.DefaultNamespace, states[i].Replicas); err != nil {
			return err
		}
	}
	s.agent = loop.New(loop.Config{
		Gateway: client, Demand: metrics, Group: s.group, All: true,
		Slots: s.slots(), Log: slog.New(slog.DiscardHandler),
	})
	return nil
}

func (s *embeddedStage) begin(_ context.Context, arm *conductor) error {
	arm.decide, arm.skip = s.agent.Step, !s.RealTime
	arm.platform, arm.agent, arm.lag = s.gateway, s.agent, policy.SecondsIn(s.Scenario.Platform.MetricsLag)
	return nil
}

func (s *embeddedStage) finish(generator *load.Generator) []results.Request { return generator.Wait() }

func (s *embeddedStage) close(ctx context.Context) error { return CleanUp(ctx, s.gateway.Close) }
