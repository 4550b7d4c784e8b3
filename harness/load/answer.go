package load

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/workload"
)

// longestErrorText is how much of a failed request's answer is kept.
const longestErrorText = 200

// answer is a call's record, with what is needed to finish it.
type answer struct {
	results.Request
	function int
	// sentAt is real time, which is the experiment's for as long as a request is in flight.
	sentAt time.Time
	// coldEvent is the platform's number for the start that it waited for, or zero.
	coldEvent int
	// exchange is nil unless there is a Judge.
	exchange *Exchange
}

func newAnswer(call workload.Call, target Target, due time.Time) *answer {
	return &answer{function: call.Function, Request: results.Request{
		Function: target.Name, Run: call.Run, Due: due, Method: target.Request.Method,
		Path: "/function/" + cmp.Or(target.Route, target.Name) + target.Request.Path, BytesOut: uint64(len(target.Request.Body)),
	}}
}

// readHeaders takes an absent header, which does not parse, as zero.
func (a *answer) readHeaders(response *http.Response, slots int) {
	header := response.Header
	a.Replica = header.Get(platform.HeaderReplica)
	a.coldEvent, _ = strconv.Atoi(header.Get(platform.HeaderColdEvent))
	wait, _ := strconv.ParseFloat(header.Get(platform.HeaderColdWait), 64)
	ahead, _ := strconv.Atoi(header.Get(platform.HeaderAhead))
	a.Cold, a.Wait = a.coldEvent > 0, time.Duration(wait*float64(time.Second))
	a.Queued = !a.Cold && ahead >= slots
}

func (a *answer) complete(result *vegeta.Result) {
	a.Code, a.Latency = result.Code, a.Lag+result.End().Sub(a.sentAt)
	// Vegeta takes a redirect for success.
	if result.Code/100 == 2 {
		return
	}
	a.Failed, a.Error = !a.Unsent, cmp.Or(result.Error, http.StatusText(int(result.Code)))
	if text := strings.TrimSpace(strings.ToValidUTF8(string(result.Body), "")); text != "" {
		a.Error += ": " + text
	}
}

// number fills in what depends on the order of a function's calls.
func number(answers []*answer, targets []Target) []results.Request {
	type history struct{ run, invocation, lastEvent, firstEvent int }
	histories := make([]history, len(targets))
	requests := make([]results.Request, len(answers))
	for i, a := range answers {
		h := &histories[a.function]
		if h.run == 0 && !targets[a.function].Called {
			h.firstEvent = a.coldEvent
		}
		if a.Run != h.run {
			h.run, h.invocation = a.Run, 0
		}
		h.invocation++
		a.Invocation = h.invocation
		a.ColdEvent, a.FirstCall = a.coldEvent > h.lastEvent, a.Cold && a.coldEvent == h.firstEvent
		h.lastEvent = max(h.lastEvent, a.coldEvent)
		requests[i] = a.Request
	}
	return requests
}
