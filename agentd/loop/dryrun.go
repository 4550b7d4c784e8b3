package loop

import (
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/shadow"
)

// stepTrial returns the reading with the replicas that the policy would have had.
func (l *Loop) stepTrial(f *function, reading policy.Reading, measured bool) policy.Reading {
	if f.trial == nil {
		f.trial = shadow.NewTrial(f.described, f.status.Replicas, f.earlierTrial)
		f.earlierTrial = shadow.Comparison{}
	}
	if measured {
		scored, before := reading.Span, f.trial.Comparison.Actual.ColdEvents
		if scored > longestSpan {
			scored = 1
		}
		f.trial.Wake = f.platformMinimum
		reading = f.trial.Step(f.described, reading, scored, l.Group.Lag())
		if f.trial.Comparison.Actual.ColdEvents > before {
			l.noteWake(f)
		}
	}
	f.current = f.trial.Desired()
	return reading
}

// imagine gives an order to the trial alone.
func (l *Loop) imagine(now policy.Time, f *function) {
	if f.wanted != f.current {
		f.trial.Scale(now, f.wanted)
		f.controller.Scaled(f.wanted)
		l.Log.Info("would scale", l.detailsOf(f)...)
	}
}

func (l *Loop) endTrial(f *function) {
	if f.trial != nil {
		l.departed.Add(f.trial.Comparison)
		f.trial = nil
	}
}
