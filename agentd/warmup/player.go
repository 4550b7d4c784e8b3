package warmup

import (
	"cmp"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/shadow"
	"github.com/thaw/thaw/internal/history"
)

const (
	// longestCall is the most that a call is taken to have lasted.
	longestCall = 5 * minute
	// mostDraws are made for a minute. Calls beyond them are spread evenly.
	mostDraws = 3000
	// usualCall is taken, in seconds, where the history has no times.
	usualCall = 0.1
)

// player steps one function's controller, only at the ticks at which something happens.
type player struct {
	controller *control.Controller
	replicas   *shadow.Replicas
	random     *rand.Rand
	// created is its first tick, unless it was called before. The time before that is not quiet time.
	created policy.Time
	// last is the latest tick played, or zero.
	last policy.Time
	// due are the ticks to come that have calls, in order.
	due      []tick
	inFlight int64
}

type tick struct {
	at policy.Time
	policy.Load
}

func newPlayer(function policy.Function, controller *control.Controller, created policy.Time) *player {
	return &player{
		controller: controller, replicas: shadow.NewReplicas(function, function.Scaling.Min), created: created,
		random: rand.New(rand.NewPCG(1, uint64(crc32.ChecksumIEEE([]byte(function.Name))))),
	}
}

// place draws the seconds at which a minute's calls ended. None begins before the earliest tick.
func (p *player) place(row history.Row, earliest policy.Time) {
	took := usualCall
	if !math.IsNaN(row.MeanSeconds) {
		took = min(row.MeanSeconds, float64(longestCall))
	}
	var ended [minute]int64
	even := max(row.Calls-mostDraws, 0) / int64(minute)
	for range row.Calls - even*int64(minute) {
		ended[p.random.IntN(len(ended))]++
	}
	for second, calls := range ended {
		if calls += even; calls > 0 {
			// A tick reports the second before it.
			end := policy.TickOf(row.Start) + policy.Time(second) + 1
			p.loadAt(max(end-policy.Seconds(math.Round(took)), earliest)).Started += calls
			load := p.loadAt(max(end, earliest))
			load.Finished, load.Busy = load.Finished+calls, load.Busy+float64(calls)*took
		}
	}
}

func (p *player) loadAt(at policy.Time) *policy.Load {
	i, found := slices.BinarySearchFunc(p.due, at, func(t tick, at policy.Time) int { return cmp.Compare(t.at, at) })
	if !found {
		p.due = slices.Insert(p.due, i, tick{at: at})
	}
	return &p.due[i].Load
}

func (p *player) playTo(end policy.Time) {
	for now := p.next(); now <= end; now = p.next() {
		reading := policy.Reading{Now: now, Span: 1}
		if len(p.due) > 0 && p.due[0].at == now {
			reading.Load, p.due = p.due[0].Load, p.due[1:]
		}
		p.inFlight += reading.Started - reading.Finished
		reading.InFlight = p.inFlight
		reading = p.replicas.See(reading, false)
		if wanted := p.controller.Step(reading); wanted != reading.Desired {
			p.replicas.Scale(now, wanted)
			p.controller.Scaled(wanted)
		}
		p.last = now
	}
}

func (p *player) next() policy.Time {
	next := p.created
	switch {
	case p.inFlight > 0:
		return p.last + 1
	case p.last != 0:
		next = max(min(p.controller.Next(), p.replicas.Next()), p.last+1)
	}
	if len(p.due) > 0 {
		next = min(next, p.due[0].at)
	}
	return next
}
