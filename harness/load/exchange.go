package load

import (
	"net/http"
	"net/http/httptrace"
	"strconv"
	"sync/atomic"
	"time"
)

// Exchange is what a client can see of a request to any OpenFaaS gateway.
type Exchange struct {
	// Sent is when it had a connection, Answered when the headers came or it failed, and Ended when the body had too.
	// They are by the experiment's clock.
	Sent, Answered, Ended time.Time
	// Forwarded is X-Start-Time: when the gateway passed it on, by the gateway's own clock. It may be zero.
	Forwarded time.Time
	// Ran is X-Duration-Seconds, the function's own account of its time. It may be zero.
	Ran    time.Duration
	Failed bool
}

// Verdict is what a Judge makes of an Exchange.
type Verdict struct {
	// ColdEvent numbers, from 1, the start that the request waited for. It is zero for a warm one.
	ColdEvent int
	Wait      time.Duration
	Queued    bool
}

// Judge gives a verdict on each of one target's exchanges, once all have ended.
type Judge func(target int, exchanges []Exchange) []Verdict

func (s *stream) timed(request *http.Request, call *answer) (*http.Response, error) {
	// A handshake is no wait for a replica.
	var connected atomic.Pointer[time.Time]
	connected.Store(new(s.Clock.Now()))
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(new(s.Clock.Now())) }}
	response, err := s.transport.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	x := &Exchange{Sent: *connected.Load(), Answered: s.Clock.Now()}
	if call.exchange = x; err != nil {
		return nil, err
	}
	if nanoseconds, err := strconv.ParseInt(response.Header.Get("X-Start-Time"), 10, 64); err == nil {
		x.Forwarded = time.Unix(0, nanoseconds)
	}
	if ran, err := time.ParseDuration(response.Header.Get("X-Duration-Seconds") + "s"); err == nil && ran > 0 && ran <= x.Answered.Sub(x.Sent) {
		x.Ran = ran
	}
	return response, nil
}

func (g *Generator) judge() {
	sent := make([][]*answer, len(g.Targets))
	for _, a := range g.answers {
		if a.exchange != nil && !a.Unsent {
			sent[a.function] = append(sent[a.function], a)
		}
	}
	for target, answers := range sent {
		exchanges := make([]Exchange, len(answers))
		for i, a := range answers {
			exchanges[i] = *a.exchange
			exchanges[i].Ended, exchanges[i].Failed = a.Due.Add(a.Latency), a.Failed
		}
		for i, verdict := range g.Judge(target, exchanges) {
			a := answers[i]
			a.coldEvent, a.Cold, a.Wait, a.Queued = verdict.ColdEvent, verdict.ColdEvent > 0, verdict.Wait, verdict.Queued
		}
	}
}
