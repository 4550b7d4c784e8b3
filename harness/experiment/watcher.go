package experiment

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/measure"
	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/sim"
	"github.com/thaw/thaw/harness/workload"
)

// A timeline has at most so many bins for a function, and so many in all, which take 24 MB.
const binsEach, binsInAll = 240, 1_000_000

// watcher keeps one simulated function's timeline, and its records if they are wanted.
type watcher struct {
	function             *sim.Function
	sent                 workload.Request
	from, width, timeout time.Duration
	bins                 []results.TimelineBin
	// bin is the one that the latest request fell in.
	bin int

	keepsRecords    bool
	kept            results.Records
	run, invocation int
	// resizes holds those of each replica that has not yet gone.
	resizes map[int][]platform.ReplicaEvent
}

type watchers []*watcher

func (p *Plan) newWatchers(keepRecords bool) watchers {
	bins := time.Duration(min(max(binsInAll/len(p.members), 1), binsEach))
	width := (p.traffic.Length/bins + time.Second - 1).Truncate(time.Second)
	all := make(watchers, len(p.members))
	for i := range all {
		all[i] = &watcher{
			function: &p.model.Functions[i], sent: p.members[i].request, from: p.traffic.History, width: width, timeout: p.model.Timeout,
			bins: make([]results.TimelineBin, (p.traffic.Length+width-1)/width), keepsRecords: keepRecords,
		}
	}
	return all
}

func (w *watcher) binStart(bin int) time.Duration { return w.from + time.Duration(bin)*w.width }

func (w *watcher) Request(due time.Duration, run, replica int, request measure.Request) {
	if due < w.binStart(w.bin) || due >= w.binStart(w.bin+1) {
		w.bin = min(int((due-w.from)/w.width), len(w.bins)-1)
	}
	if w.bins[w.bin].Requests++; request.Cold {
		w.bins[w.bin].ColdStarts++
	}
	if w.keepsRecords {
		w.keepRequest(due, run, replica, request)
	}
}

func (w *watcher) keepRequest(due time.Duration, run, replica int, request measure.Request) {
	if w.invocation++; run != w.run {
		w.run, w.invocation = run, 1
	}
	record := results.Request{
		Request: request, Function: w.function.Name, Run: run, Invocation: w.invocation, Due: workload.Epoch.Add(due),
		Method: w.sent.Method, Path: "/function/" + w.function.Name,
	}
	switch {
	case !request.Failed:
	case replica == 0 && request.Wait < w.timeout:
		record.Code = http.StatusTooManyRequests
	default:
		record.Code = http.StatusGatewayTimeout
	}
	if replica > 0 {
		record.Replica = w.replicaName(replica)
	}
	w.kept.Requests = append(w.kept.Requests, record)
}

func (w *watcher) replicaName(number int) string {
	return fmt.Sprintf("%s-%d", w.function.Name, number)
}

func (w *watcher) event(at time.Duration, replica int, state platform.State, busy time.Duration, limits policy.Limits) platform.ReplicaEvent {
	return platform.ReplicaEvent{
		At: workload.Epoch.Add(at), Function: w.function.Name, Replica: w.replicaName(replica), State: state, Limits: limits, Busy: busy,
	}
}

func (w *watcher) Resized(at time.Duration, replica int, busy time.Duration, limits policy.Limits) {
	if !w.keepsRecords {
		return
	}
	if w.resizes == nil {
		w.resizes = map[int][]platform.ReplicaEvent{}
	}
	w.resizes[replica] = append(w.resizes[replica], w.event(at, replica, platform.Resized, busy, limits))
}

// Replica puts what outlasts the scored period in the last bin.
func (w *watcher) Replica(life sim.Life) {
	from, last := max(life.Asked, w.from), len(w.bins)-1
	for bin := min(int((from-w.from)/w.width), last); from < life.Gone; bin++ {
		to := life.Gone
		if bin < last {
			to = min(to, w.binStart(bin+1))
		}
		w.bins[bin].ReplicaSeconds += (to - from).Seconds()
		from = to
	}
	if w.keepsRecords {
		w.keepReplica(life)
	}
}

func (w *watcher) keepReplica(life sim.Life) {
	limits, resizes := life.Limits, w.resizes[life.Number]
	delete(w.resizes, life.Number)
	keep := func(at time.Duration, state platform.State, busy time.Duration) {
		for ; state != platform.Starting && len(resizes) > 0 && !resizes[0].At.After(workload.Epoch.Add(at)); resizes = resizes[1:] {
			w.kept.Replicas, limits = append(w.kept.Replicas, resizes[0]), resizes[0].Limits
		}
		w.kept.Replicas = append(w.kept.Replicas, w.event(at, life.Number, state, busy, limits))
	}
	keep(life.Asked, platform.Starting, 0)
	if life.Ready <= life.Gone {
		keep(life.Ready, platform.Ready, 0)
	}
	keep(life.Gone, platform.Gone, life.Busy)
}

func (all watchers) observers() []sim.Observer {
	observers := make([]sim.Observer, len(all))
	for i, w := range all {
		observers[i] = w
	}
	return observers
}

func (all watchers) timeline() *results.Timeline {
	timeline := &results.Timeline{Width: all[0].width}
	for _, w := range all {
		timeline.Functions, timeline.Bins = append(timeline.Functions, w.function.Name), append(timeline.Bins, w.bins)
	}
	return timeline
}

func (all watchers) records() *results.Records {
	records := &results.Records{Start: workload.Epoch.Add(all[0].from)}
	for _, w := range all {
		records.Requests = append(records.Requests, w.kept.Requests...)
		records.Replicas, w.kept = append(records.Replicas, w.kept.Replicas...), results.Records{}
	}
	slices.SortStableFunc(records.Requests, func(a, b results.Request) int { return a.Due.Compare(b.Due) })
	return records
}
