package experiment

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/report"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/cli"
)

// ErrInterrupted is why a run ends whose context did.
var ErrInterrupted = errors.New("interrupted")

// outcome is what an arm measured, which is nothing if it failed before scoring began.
type outcome struct {
	scores []*measure.Accumulator
	// records is nil for a simulated arm.
	records *results.Records
}

type armRunner func(ctx context.Context, index int, spec policy.Spec) (outcome, error)

func (p *Plan) newSummary(mode results.Mode) results.Summary {
	var notes []string
	if slices.ContainsFunc(p.functions, func(f policy.Function) bool { return f.Limits.MemoryBytes == 0 }) {
		notes = append(notes, "A replica with no memory limit is counted as 128 MiB.")
	}
	return results.Summary{
		Mode: mode, Started: time.Now().UTC().Truncate(time.Second),
		Version: cli.Version(), Seed: p.Seed, Machine: results.ThisMachine(), Notes: notes,
		Scenario: results.Scenario{
			Name: p.Scenario.Name, Description: p.Scenario.Description, Quick: p.Quick,
			HistorySeconds: p.traffic.History.Seconds(), ScoredSeconds: p.traffic.Length.Seconds(),
			SLOSeconds: p.Scenario.SLO.Seconds(),
		},
	}
}

// run saves before every arm and at the end, so that the folder is readable and marked incomplete however the run ends.
func (p *Plan) run(ctx context.Context, folder *results.Folder, summary results.Summary, runArm armRunner) (results.Summary, error) {
	err := folder.WriteFile("scenario.yaml", p.Scenario.Source)
	for index := 0; err == nil && index < len(p.specs); index++ {
		if err = save(folder, summary); err != nil {
			break
		}
		spec, began := p.specs[index], time.Now()
		var measured outcome
		if measured, err = runArm(ctx, index, spec); err != nil {
			err = fmt.Errorf("%s: %w", spec.Text, err)
		}
		if measured.scores == nil {
			break
		}
		arm := p.summarise(spec, measured)
		arm.Complete, arm.WallSeconds = err == nil, time.Since(began).Seconds()
		var unsaved error
		if measured.records != nil {
			summary.Notes = append(summary.Notes, failureNotes(spec.Text, measured.records.Requests)...)
			arm.Folder, unsaved = folder.WriteRecords(index, spec.Text, *measured.records, p.Scenario.SLO)
		}
		summary.Arms = append(summary.Arms, arm)
		err = errors.Join(err, unsaved)
	}

	summary.Complete = err == nil
	if err != nil {
		if ctx.Err() != nil {
			err = ErrInterrupted
		}
		summary.Stopped = err.Error()
	}
	summary.Checks = results.CheckThresholds(p.Scenario.Thresholds, summary.Arms)
	return summary, errors.Join(err, save(folder, summary))
}

func save(folder *results.Folder, summary results.Summary) error {
	return errors.Join(folder.WriteSummary(summary), folder.WriteFile("report.md", report.Markdown(summary)))
}

func (p *Plan) summarise(spec policy.Spec, measured outcome) results.Arm {
	arm := results.Arm{Policy: spec.Text, Emulated: spec.Kind.Emulated}
	var total measure.Accumulator
	for i, score := range measured.scores {
		total.Merge(score)
		deployed := p.deployments[i]
		arm.Functions = append(arm.Functions, results.Function{
			Name: deployed.Service, Image: deployed.Image, Limits: deployed.Limits, Measures: score.Measures(),
		})
	}
	arm.Measures = total.Measures()
	if measured.records != nil {
		var lags measure.Histogram
		for _, request := range measured.records.Requests {
			if !request.Unsent {
				lags.Add(request.Lag)
			}
		}
		arm.SendLag = lags.Latency()
	}
	return arm
}

// Simulate runs every arm in the simulator.
func (p *Plan) Simulate(ctx context.Context, folder *results.Folder) (results.Summary, error) {
	summary, assumed := p.newSummary(results.Simulated), p.Scenario.Platform
	summary.Notes = append(summary.Notes, fmt.Sprintf("A simulated replica takes %v to start and %v for a request, and serves %d at once.",
		assumed.ColdStart, assumed.Exec, assumed.Concurrency))
	return p.run(ctx, folder, summary, func(ctx context.Context, _ int, spec policy.Spec) (outcome, error) {
		simulation, _ := p.newSimulation(spec)
		if _, err := simulation.PlayHistory(ctx); err != nil {
			return outcome{}, err
		}
		scores, err := simulation.Score(ctx)
		return outcome{scores: scores}, err
	})
}
