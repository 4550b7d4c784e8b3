package experiment

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/report"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/workload"
)

const (
	// MaxRepeats is far past the number at which more would narrow an interval to any purpose.
	MaxRepeats = 1000
	// mostToLose is how much simulating may go unsaved.
	mostToLose = 10 * time.Second
)

// repeats is how often each policy plays.
func (p *Plan) repeats() int { return max(p.Repeats, 1) }

// turns is how many arms are played in all.
func (p *Plan) turns() int { return len(p.specs) * p.repeats() }

// reseed draws the arrivals and the simulator's times afresh. The functions and periods stay as they were chosen.
func (p *Plan) reseed(seed uint64) error {
	p.Seed, p.model.Seed = seed, seed
	if p.trace == nil {
		p.traffic = p.Scenario.Workload(seed)
	}
	if p.requests == 0 {
		return nil
	}
	var fits bool
	if p.requests, fits = p.countRequests(); !fits {
		return fmt.Errorf("the repeat with seed %d has over %d requests", seed, MaxRecords)
	}
	return nil
}

// order gives the indexes of the specs. Shuffling keeps a drift in the machine from favouring any policy.
func (p *Plan) order() []int {
	key := workload.Key(p.Seed, "order of policies")
	order := rand.New(rand.NewPCG(key[0], key[1])).Perm(len(p.specs))
	if p.repeats() == 1 {
		slices.Sort(order)
	}
	return order
}

// played is an arm's figures, with what is needed to add another repeat's to them.
type played struct {
	arm    results.Arm
	scores []*measure.Accumulator
}

// series is a run under way.
type series struct {
	*Plan
	folder  *results.Folder
	summary *results.Summary
	runArm  armRunner
	// totals has each spec's, and is nil for one that has not played or could not.
	totals  []*played
	turn    int
	savedAt time.Time
}

// runArms saves as it goes, so that the folder is readable and marked incomplete however the run ends.
func (p *Plan) runArms(ctx context.Context, folder *results.Folder, summary *results.Summary, runArm armRunner) error {
	s := &series{Plan: p, folder: folder, summary: summary, runArm: runArm, totals: make([]*played, len(p.specs))}
	if p.trace != nil && p.repeats() > 1 {
		summary.Notes = append(summary.Notes, "Every repeat replays the same period of the trace, so the intervals say nothing of other days.")
	}
	err := folder.WriteScenario(p.Scenario.Source)
	if err == nil {
		err = s.playRepeat(ctx, 1)
	}
	for number := 2; err == nil && number <= p.repeats(); number++ {
		if err = p.reseed(p.Seed + 1); err == nil {
			err = s.playRepeat(ctx, number)
		}
	}
	s.listArms()
	return err
}

// playRepeat adds a later repeat to the totals only once it is whole, so that all arms always cover the same arrivals.
func (s *series) playRepeat(ctx context.Context, number int) (err error) {
	turns, repeat := s.totals, results.Repeat{Seed: s.Seed}
	if number > 1 {
		turns = make([]*played, len(s.specs))
	}
	for _, index := range s.order() {
		if number == 1 || s.totals[index] != nil {
			if turns[index], err = s.playTurn(ctx, number, index); err != nil {
				return err
			}
		}
		if s.turn++; turns[index] != nil {
			repeat.Order = append(repeat.Order, s.specs[index].Text)
		}
	}
	if s.repeats() == 1 {
		return nil
	}
	s.summary.Repeats = append(s.summary.Repeats, repeat)
	for index, turn := range turns {
		if turn != nil {
			s.add(index, turn)
		}
	}
	return nil
}

// playTurn returns nil if the policy measured nothing.
func (s *series) playTurn(ctx context.Context, repeat, index int) (*played, error) {
	if err := s.save(); err != nil {
		return nil, err
	}
	spec, began := s.specs[index], time.Now()
	fresh := spec.New()
	measured, err := s.runArm(ctx, s.turn, spec, fresh)
	if lacking, ok := errors.AsType[*lack](err); ok && repeat == 1 {
		if s.summary.NotRun = append(s.summary.NotRun, lacking.of(spec)); index > 0 {
			return nil, nil
		}
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", spec.Text, err)
	}
	if measured.scores == nil {
		return nil, err
	}
	turn := &played{arm: s.summarise(spec, measured.scores)}
	turn.arm.Complete, turn.arm.WallSeconds = err == nil, time.Since(began).Seconds()
	if s.summary.Mode != results.Simulated {
		// A live run's records must survive an interruption.
		ctx = context.WithoutCancel(ctx)
		turn.arm.SendLag = sendLag(measured.records.Requests)
	}
	s.note(repeat, spec, measured)
	if s.repeats() > 1 {
		turn.scores = measured.scores
	} else {
		// An arm that could not run leaves no gap in the folders' numbers.
		index = len(s.summary.Arms)
	}
	folder := s.folder.ForRepeat(repeat)
	// Every repeat begins with the same model, so only one can be kept.
	if err = errors.Join(err, s.store(ctx, folder, index, &turn.arm, measured)); err == nil && repeat == s.repeats() {
		err = keepModel(folder, index, &turn.arm, spec, fresh)
	}
	return turn, err
}

func (s *series) note(repeat int, spec policy.Spec, measured outcome) {
	if s.summary.Mode != results.Simulated {
		name := spec.Text
		if s.repeats() > 1 {
			name += fmt.Sprintf(" in repeat %d", repeat)
		}
		s.summary.Notes = append(s.summary.Notes, failureNotes(name, measured.records.Requests)...)
	}
	if s.pretrained[spec.Text] && repeat == 1 {
		s.summary.Notes = append(s.summary.Notes, spec.Text+" began with a saved model, which may have been learned from this same traffic.")
	}
}

// add counts a turn in its arm's totals, which begin as the first turn itself.
func (s *series) add(index int, turn *played) {
	sum, own := s.totals[index], turn.arm
	sum.arm.Turns = append(sum.arm.Turns, results.Turn{Measures: own.Measures, Folder: own.Folder, TimelineFolder: own.TimelineFolder})
	if sum == turn {
		return
	}
	for f, score := range turn.scores {
		sum.scores[f].Merge(score)
		sum.scores[f].Resizes, sum.scores[f].Limits = sum.scores[f].Resizes+score.Resizes, score.Limits
	}
	figures := s.summarise(s.specs[index], sum.scores)
	sum.arm.Measures, sum.arm.Functions = figures.Measures, figures.Functions
	sum.arm.WallSeconds, sum.arm.Model = sum.arm.WallSeconds+own.WallSeconds, own.Model
	if own.SendLag != nil && (sum.arm.SendLag == nil || own.SendLag.P99 > sum.arm.SendLag.P99) {
		sum.arm.SendLag = own.SendLag
	}
}

// listArms puts those that have played in the order asked for.
func (s *series) listArms() {
	s.summary.Arms, s.summary.Detailed = nil, s.detailed
	for _, sum := range s.totals {
		if sum != nil {
			s.summary.Arms = append(s.summary.Arms, sum.arm)
		}
	}
	if s.totals[0] == nil && len(s.summary.Arms) > 0 {
		// No other arm may pass for the baseline before its turn has come.
		s.summary.Arms = slices.Insert(s.summary.Arms, 0, s.summarise(s.specs[0], nil))
	}
	results.SetRatios(s.summary.Arms)
}

func (s *series) save() error {
	if s.listArms(); s.summary.Mode == results.Simulated && time.Since(s.savedAt) < mostToLose {
		return nil
	}
	defer func() { s.savedAt = time.Now() }()
	return errors.Join(s.folder.WriteSummary(*s.summary), s.folder.WriteFile(report.MarkdownFile, report.Markdown(*s.summary)))
}
