// Package policy is the interface that a scaling policy implements.
//
// A policy is told what was observed and what time it is, and returns the replicas it wants. It does no
// I/O and reads no clock, so the same code runs in the simulator, in a live evaluation and in agentd.
package policy

import (
	"encoding"

	"github.com/thaw/thaw/internal/openfaas"
)

// Policy makes one Scaler for each function.
type Policy interface {
	NewScaler(Function) Scaler
}

// Func is a Policy whose scalers share nothing.
type Func func(Function) Scaler

// NewScaler calls f.
func (f Func) NewScaler(function Function) Scaler { return f(function) }

// Scaler decides for one function. Scalers of different functions may run at the same time.
type Scaler interface {
	// Decide is called at each tick in which the function had requests or its replicas changed, and at
	// the last decision's Next. It is not called while there are no data, so silence means no load.
	// Ticks never go back, even if the clock does.
	Decide(Observation) Decision
	// Reason explains the last decision in a line. It is asked for only when someone will read it.
	Reason() string
}

// Stateful is a Scaler whose learning can be saved and restored.
type Stateful interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// Resizer is a Scaler that also sets its function's limits. Its Kind must say so in Needs.
type Resizer interface {
	// Resize is called after each Decide. It returns the current limits, or others and why. No limit is
	// lowered past the floor, and one that the function lacks is not added.
	Resize(current, floor Limits) (wanted Limits, reason string)
}

// Learner is a Policy that improves the model it was made from, which is then saved for the next run.
type Learner interface {
	// Model may be called whenever no scaler is deciding.
	Model() ([]byte, error)
}

// Shared is a Policy whose scalers have a model in common. They may read it in Decide, and only Merge
// may change it, so that results do not depend on the order or the cores on which they ran.
type Shared interface {
	// MergeEvery divides time into periods.
	MergeEvery() Seconds
	// Merge is given the start of a period before any decision in it, and the scalers in order of their
	// functions' names. A period with no decision may be left out.
	Merge(period Time, scalers []Scaler)
}

// Detachable is a Scaler of a Shared policy that often has nothing to do with the shared model.
// The simulator then plays it ahead of the others, which is much faster.
type Detachable interface {
	// Detached promises that Merge would take no notice of it, now or after any decisions in the next period.
	Detached() bool
}

type (
	// Limits are a replica's memory and CPU. Zero means no limit.
	Limits = openfaas.Limits
	// Scaling is what a function's labels say about scaling it.
	Scaling = openfaas.Scaling
	// Usage is CPU and memory use, summed over replicas.
	Usage = openfaas.Usage
)

// Function is what a gateway's description of a function tells a policy.
type Function struct {
	Name   string
	Limits Limits
	// RequestedMilliCPU and RequestedMemoryBytes are what the scheduler sets aside for a replica, or zero.
	RequestedMilliCPU, RequestedMemoryBytes int64
	Scaling                                 Scaling
	// Slots is how many requests at once fill a replica.
	Slots int
}

// DefaultMemory is assumed of a replica that has no memory limit, and is the size that costs are quoted for.
const DefaultMemory = 128 << 20

// MemoryBytes is the memory that one replica is charged for.
func (f Function) MemoryBytes() int64 {
	if f.Limits.MemoryBytes == 0 {
		return DefaultMemory
	}
	return f.Limits.MemoryBytes
}

// MemoryFloor is the least memory limit that is safe for a replica's observed peak: half as much again,
// and at least 16 MiB more, since readings a second apart miss brief spikes.
func MemoryFloor(peakBytes int64) int64 { return peakBytes + max(peakBytes/2, 16<<20) }

// GaugeTrail is how long after a request its CPU may still show in a Reading's Usage.
const GaugeTrail Seconds = 2

// Load is what a gateway's counters gained. A request counts as started only after any cold wait.
type Load struct {
	Started, Finished int64
	// Errors are the finished requests that got no 2xx answer, and Refused those of them that got 429.
	Errors, Refused int64
	// Busy is the time that the finished requests took, in seconds.
	Busy float64
}

// Reading is one tick's view of a function.
type Reading struct {
	Now Time
	// Span is how long before Now the Load began: one second, unless ticks were missed.
	Span Seconds
	Load
	InFlight       int64
	Desired, Ready int
	// Usage is nil where the platform does not report it. Copy what is to be kept past this decision.
	// Its memory is zero if that is unknown.
	Usage *Usage
}

// ReplicasForRefused is how many replicas would have served the refused requests too, up to double those
// ready. Growing from the ready count does not overshoot behind a slow start.
func (r Reading) ReplicasForRefused() float64 {
	growth := float64(r.Refused) / float64(max(r.Started-r.Refused, r.Refused, 1))
	return float64(r.Ready) * (1 + growth)
}

// Active reports whether any request started, ran or finished.
func (r Reading) Active() bool { return r.Started > 0 || r.Finished > 0 || r.InFlight > 0 }

// Crossed reports whether a multiple of period falls in the span, as when a periodic job is due.
func (r Reading) Crossed(period Seconds) bool { return r.Now.Truncate(period) > r.Now-r.Span }

// Observation is a Reading and what can be inferred from it.
type Observation struct {
	Reading
	// Woke says that replicas rose above zero unasked: a request is waiting for a cold start.
	Woke bool
	// Lag is how late the Load is.
	Lag Seconds
	// Concurrency estimates the mean number of requests in flight over the span.
	Concurrency float64
}

// Decision is what a scaler wants. It is then kept within the function's bounds, and a function that
// is waking or has a request in flight is not taken to zero.
type Decision struct {
	Replicas int
	// Next is when to ask again if nothing happens, or Never. The zero value means at the next tick.
	Next Time
	// Value ranks warm replicas when memory is short: the cold-start cost that keeping this function
	// warm is expected to avoid, for each unit of idle cost. Zero means no opinion.
	Value float64
}
