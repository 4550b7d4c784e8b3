package experiment

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/report/digest"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/sim"
	"github.com/thaw/thaw/internal/progress"
)

// Simulated says how to run in the simulator.
type Simulated struct {
	// Frontier also sweeps each policy's main setting.
	Frontier bool
	// Records stores every request and replica, as a live run does.
	Records bool
	// Progress is called before each simulation, which it counts from 1.
	Progress func(number, of int, spec string)
}

// Simulation is a plan that is ready to run in the simulator.
type Simulation struct {
	*Plan
	Simulated
	// sweeps has each arm's other settings.
	sweeps         [][]policy.Spec
	begun, planned int
}

// Simulated checks what only a simulation needs.
func (p *Plan) Simulated(simulated Simulated) (*Simulation, error) {
	s := &Simulation{Plan: p, Simulated: simulated}
	if err := p.setResizersAside(s.lackToResize()); err != nil {
		return nil, err
	}
	if s.Frontier && p.repeats() > 1 {
		return nil, errors.New("--frontier cannot be repeated: its intervals come from resampling the functions; drop --repeat")
	}
	s.planned = p.turns()
	if s.Records {
		var fits bool
		if p.requests, fits = p.countRequests(); !fits {
			return nil, fmt.Errorf("--records keeps at most %d requests a policy; score a shorter period or fewer functions", MaxRecords)
		}
	}
	if s.Frontier {
		return s, s.planSweeps()
	}
	return s, nil
}

// Run simulates every arm, and then any sweeps.
func (s *Simulation) Run(ctx context.Context, folder *results.Folder) (results.Summary, error) {
	summary := s.newSummary(results.Simulated)
	summary.Notes = slices.Concat(s.modelNotes(), summary.Notes,
		s.partlyResizable(resizableInSimulation, "a function to have both limits and a known memory use"))
	err := s.runArms(ctx, folder, &summary, s.runArm)
	if err == nil && s.Frontier {
		if summary.Frontier, summary.Bootstrap, err = s.sweep(ctx, summary.Arms); err == nil {
			err = folder.WriteFrontier(summary.Frontier)
		}
	}
	return s.conclude(ctx, folder, summary, err)
}

func (s *Simulation) runArm(ctx context.Context, _ int, spec policy.Spec, fresh policy.Policy) (outcome, error) {
	watched := s.newWatchers(s.Records)
	scores, err := s.score(ctx, spec.Text, fresh, watched.observers())
	if err != nil {
		return outcome{}, err
	}
	measured := outcome{scores: scores, timeline: watched.timeline()}
	if s.detailed == nil && measured.timeline.TooLarge() {
		// Every arm must keep the same functions, so the first to play decides.
		ranked := results.RankFunctions([]results.Arm{s.summarise(spec, scores)})
		s.detailed = ranked[:min(len(ranked), digest.MostFunctions)]
	}
	measured.timeline.Detailed = s.detailed
	if s.Records {
		measured.records = watched.records()
	}
	return measured, nil
}

func (s *Simulation) score(ctx context.Context, spec string, fresh policy.Policy, observers []sim.Observer) ([]*measure.Accumulator, error) {
	s.begun++
	s.Progress(s.begun, s.planned, spec)
	scores, err := sim.Score(progress.Part(ctx, s.begun-1, 1, s.planned), &s.model, fresh, s.traffic, observers)
	if err == nil {
		err = s.traceErr()
	}
	return scores, err
}
