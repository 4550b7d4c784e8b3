package load

import (
	"context"
	"net/http"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
	"golang.org/x/sys/unix"

	"github.com/thaw/thaw/harness/workload"
)

// timerSlack is how late one of Go's timers may fire on an idle machine.
const timerSlack = 1100 * time.Microsecond

// stream is one Vegeta attack. It is the attack's pacer and, in send.go, its transport.
type stream struct {
	*Generator
	// ctx is kept because Vegeta passes none to a pacer or a transport.
	ctx    context.Context
	closed bool
	cursor workload.Cursor
	// turn holds a token whenever a closed stream may send, with the time at which it became free to.
	turn chan time.Time

	// These are guarded by the generator's lock.
	call workload.Call
	more bool
	sent map[uint64]*answer
}

func newStream(ctx context.Context, g *Generator, calls workload.Stream, scoringFrom time.Duration) *stream {
	s := &stream{
		Generator: g, ctx: ctx, closed: calls.Closed, cursor: calls.Open(),
		turn: make(chan time.Time, 1), sent: map[uint64]*answer{},
	}
	s.turn <- time.Time{}
	s.call, s.more = s.cursor()
	for s.more && s.call.At < scoringFrom {
		s.call, s.more = s.cursor()
	}
	return s
}

func (s *stream) nextDue() time.Time { return workload.Epoch.Add(s.call.At) }

func (s *stream) attack() {
	client := &http.Client{
		Transport:     s,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	attacker := vegeta.NewAttacker(vegeta.Client(client), vegeta.Workers(1), vegeta.MaxBody(longestErrorText))
	// Vegeta does not tie a target to a sequence number, so the transport swaps in the real request.
	placeholder := vegeta.NewStaticTargeter(vegeta.Target{Method: http.MethodGet, URL: s.Gateway})
	for result := range attacker.Attack(placeholder, s, 0, "") {
		s.record(result)
	}
}

// Pace waits for the next call itself, since Vegeta's own sleep can be neither cancelled nor skipped.
func (s *stream) Pace(_ time.Duration, hits uint64) (wait time.Duration, stop bool) {
	for s.more {
		due := s.nextDue()
		if s.closed {
			// A cancelled request returns at once, so this cannot block for long.
			if free := <-s.turn; free.After(due) {
				due = free
			}
		}
		if s.waitUntil(due) != nil {
			break
		}
		if s.take(hits, due) {
			return 0, false
		}
	}
	return 0, true
}

// waitUntil sleeps the last stretch in the kernel, which wakes on time.
func (s *stream) waitUntil(due time.Time) error {
	if err := s.Clock.WaitUntil(s.ctx, due.Add(-timerSlack)); err != nil {
		return err
	}
	// One stream at most does so, or such sleeps would hold every core.
	if left := due.Sub(s.Clock.Now()); left > 0 && s.sleeping.TryLock() {
		timeout := unix.NsecToTimeval(int64(left))
		_, _ = unix.Select(0, nil, nil, nil, &timeout) // If it is interrupted, the timer takes over.
		s.sleeping.Unlock()
	}
	return s.Clock.WaitUntil(s.ctx, due)
}

// Rate completes vegeta.Pacer. A schedule has no rate, and Vegeta's attack does not ask for one.
func (s *stream) Rate(time.Duration) float64 { return 0 }

// take moves the next call into flight under a sequence number, or records it as unsent.
func (s *stream) take(seq uint64, due time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	call := newAnswer(s.call, s.Targets[s.call.Function], due)
	s.call, s.more = s.cursor()
	if s.inFlight >= MaxInFlight {
		call.Unsent, call.Error = true, "too many requests were already in flight"
		s.keep(call, s.closed)
		s.passTurn(due)
		return false
	}
	s.sent[seq] = call
	s.inFlight++
	return true
}

func (s *stream) record(result *vegeta.Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	call := s.sent[result.Seq]
	delete(s.sent, result.Seq)
	s.inFlight--
	call.complete(result)
	if abandoned := s.ctx.Err() != nil && result.Code == 0; !abandoned {
		s.keep(call, s.closed)
	}
	s.passTurn(call.Due.Add(call.Latency))
}

func (s *stream) passTurn(free time.Time) {
	if s.closed {
		s.turn <- free
	}
}
