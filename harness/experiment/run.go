package experiment

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/report"
	"github.com/thaw/thaw/harness/report/digest"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/cli"
)

// MaxRecords bounds the requests of an arm that keeps a record of each, as a live one does.
const MaxRecords = 5_000_000

// ErrInterrupted is why a run ends whose context did.
var ErrInterrupted = errors.New("interrupted")

// outcome is what an arm measured, which is nothing if it failed before scoring began.
type outcome struct {
	scores []*measure.Accumulator
	// records and timeline are nil if they were not kept.
	records  *results.Records
	timeline *results.Timeline
}

// armRunner plays one turn. Turns count from 0 through all repeats, in the order that they are played.
type armRunner func(ctx context.Context, turn int, spec policy.Spec, fresh policy.Policy) (outcome, error)

// countRequests counts the scored ones, unless they pass MaxRecords.
func (p *Plan) countRequests() (requests int, fits bool) {
	for _, stream := range p.traffic.Streams {
		next := stream.Open()
		for call, more := next(); more; call, more = next() {
			if call.At < p.traffic.History {
				continue
			}
			if requests++; requests > MaxRecords {
				return 0, false
			}
		}
	}
	return requests, true
}

func (p *Plan) traceErr() error {
	if p.trace == nil {
		return nil
	}
	return p.trace.Err()
}

func (p *Plan) newSummary(mode results.Mode) results.Summary {
	summary := results.Summary{
		Mode: mode, Started: time.Now().UTC().Truncate(time.Second),
		Version: cli.Version(), Seed: p.Seed, Machine: results.ThisMachine(), Notes: slices.Clone(p.notes), NotRun: slices.Clone(p.notRun),
		Price: p.Price,
		Scenario: results.Scenario{
			Name: p.Scenario.Name, Description: p.Scenario.Description, Quick: p.Quick,
			HistorySeconds: p.traffic.History.Seconds(), ScoredSeconds: p.traffic.Length.Seconds(),
			SLOSeconds: p.Scenario.SLO.Seconds(),
		},
	}
	if p.assumesMemory() {
		summary.Notes = append(summary.Notes, "A replica with no memory limit is counted as 128 MiB.")
	}
	if t := p.trace; t != nil {
		summary.Trace = &results.Trace{
			Name: t.Name, Layout: t.Layout, Credit: t.Credit, Synthetic: t.Synthetic,
			Functions: len(p.members), StepSeconds: t.Step.Seconds(),
		}
		summary.Notes = append(summary.Notes, t.Notes...)
	}
	return summary
}

func (p *Plan) store(ctx context.Context, folder *results.Folder, index int, arm *results.Arm, measured outcome) (err error) {
	if measured.records != nil {
		arm.Folder, err = folder.WriteRecords(ctx, index, arm.Policy, *measured.records, p.Scenario.SLO)
	}
	if measured.timeline != nil && err == nil {
		arm.TimelineFolder, err = folder.WriteTimeline(index, arm.Policy, *measured.timeline)
	}
	if arm.TimelineFolder != "" && err == nil {
		err = folder.WriteLatencies(arm.TimelineFolder, merged(measured.scores).Latencies())
	}
	return err
}

// conclude saves a run that ended with err, which may be nil.
func (p *Plan) conclude(ctx context.Context, folder *results.Folder, summary results.Summary, err error) (results.Summary, error) {
	summary.Complete = err == nil
	if err != nil {
		if ctx.Err() != nil {
			err = ErrInterrupted
		}
		summary.Stopped = err.Error()
	}
	summary.Checks = results.CheckThresholds(p.Scenario.Thresholds, summary.Arms)
	if summary.Complete && len(summary.NotRun) > 0 {
		// A ratio that names no policy may have been left with nothing but the baseline.
		summary.Checks = slices.DeleteFunc(summary.Checks, func(c results.Check) bool { return c.Policy == "" })
	}
	err = errors.Join(err, folder.WriteSummary(summary))
	// What an interrupted run measured gets its report too.
	details, unread := digest.Read(context.WithoutCancel(ctx), summary, folder.Path())
	return summary, errors.Join(err, unread, report.Publish(folder, summary, details))
}

func (p *Plan) summarise(spec policy.Spec, scores []*measure.Accumulator) results.Arm {
	arm := results.Arm{
		Policy: spec.Text, Emulated: spec.Kind.Emulated, Bound: spec.Kind.Bound,
		Measures: total(scores), Functions: make([]results.Function, len(scores)),
	}
	// An outside autoscaler may resize too.
	resizes := spec.Kind.Needs.Resizing || slices.ContainsFunc(scores, func(s *measure.Accumulator) bool { return s.Resizes > 0 })
	for i, score := range scores {
		m, f := &p.members[i], &arm.Functions[i]
		*f = results.Function{Name: m.Service, Image: m.Image, Limits: m.Limits, Measures: score.Measures()}
		if written, _ := m.Limits.Parse(); written != p.model.Functions[i].Limits {
			f.Limits = p.model.Functions[i].Limits.Resources()
		}
		if resizes {
			f.Resizing = &results.Resizing{Resizes: score.Resizes, FinalLimits: score.Limits.Resources()}
		}
		if m.traced != nil && m.traced.Name != m.Service {
			f.TraceName = m.traced.Name
		}
	}
	return arm
}

func total(scores []*measure.Accumulator) measure.Measures { return merged(scores).Measures() }

func merged(scores []*measure.Accumulator) *measure.Accumulator {
	var sum measure.Accumulator
	for _, score := range scores {
		sum.Merge(score)
	}
	return &sum
}

func sendLag(requests []results.Request) *measure.Latency {
	var lags measure.Histogram
	for _, request := range requests {
		if !request.Unsent {
			lags.Add(request.Lag)
		}
	}
	return lags.Latency()
}
