package warmup

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/history"
)

const minute policy.Seconds = 60

// stage plays every function through the same minutes, so that its memory does not grow with the period.
type stage struct {
	group   *control.Group
	players []*player
	byName  map[string]*player
	// The ticks up to now have been played.
	from, now, to policy.Time
	calls         int64
}

func newStage(config Config, from, to time.Time) *stage {
	s := &stage{group: control.NewGroup(config.Policy, 0), byName: map[string]*player{}, from: policy.TickOf(from), to: policy.TickOf(to)}
	s.now = s.from
	for _, status := range config.Functions {
		// The loop reports settings that cannot be read.
		if function, err := control.Describe(status.QualifiedName(), status.Settings, config.Slots); err == nil {
			p := newPlayer(function, s.group.Controller(function), max(s.from+1, policy.TickOf(status.CreatedAt)))
			s.players, s.byName[function.Name] = append(s.players, p), p
		}
	}
	return s
}

func (s *stage) play(ctx context.Context, rows iter.Seq2[history.Row, error], progress func(share float64)) error {
	playTo := func(end policy.Time) error {
		for s.now < end {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			progress(float64(s.now-s.from) / float64(s.to-s.from))
			s.group.Merge(s.now + 1)
			s.now = min(end, s.now+minute, s.group.PeriodEnd(s.now+1)-1)
			for _, p := range s.players {
				p.playTo(s.now)
			}
		}
		return nil
	}
	for row, err := range rows {
		if err == nil {
			// A row tells when its calls ended, so it may add to the ticks before it.
			err = playTo(policy.TickOf(row.Start) - longestCall)
		}
		if err != nil {
			return err
		}
		if p := s.byName[row.Function]; p != nil {
			p.place(row, s.now+1)
			s.calls += row.Calls
		}
	}
	return playTo(s.to)
}

func (s *stage) learned() (map[string]control.Learned, error) {
	all := make(map[string]control.Learned, len(s.players))
	for name, p := range s.byName {
		if p.last == 0 {
			continue
		}
		learned, err := p.controller.Learned()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		all[name] = learned
	}
	return all, nil
}
