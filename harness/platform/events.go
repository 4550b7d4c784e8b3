package platform

import (
	"time"

	"github.com/thaw/thaw/internal/openfaas"
)

// The embedded gateway adds these response headers so that the harness can measure exactly.
// A real gateway has none of them, so no policy ever sees them.
const (
	// HeaderReplica names the replica that the request was sent to.
	HeaderReplica = "X-Thaw-Replica"
	// HeaderColdEvent is present if the request found no ready replica. It numbers the function's
	// cold events from 1; requests that waited for the same start share a number.
	HeaderColdEvent = "X-Thaw-Cold-Event"
	// HeaderColdWait is how long such a request was held, in seconds.
	HeaderColdWait = "X-Thaw-Cold-Wait"
	// HeaderAhead is how many requests the least busy ready replica already had. It is absent for none.
	HeaderAhead = "X-Thaw-Ahead"
)

// State is a stage in a replica's life.
type State string

// A replica passes through these in order, and may go straight to Gone from any.
const (
	Starting State = "starting"
	Ready    State = "ready"
	Draining State = "draining"
	Gone     State = "gone"
)

// Resized is no stage: the replica stays in the one that it was in, with new limits.
const Resized State = "resized"

// ReplicaEvent says that a replica entered a state, or was resized.
type ReplicaEvent struct {
	At       time.Time
	Function string
	Replica  string
	State    State
	Limits   openfaas.Limits
	// Busy is the time so far during which the replica had at least one request.
	Busy time.Duration
	// Cause says why a replica is Gone that nobody stopped.
	Cause error
}

// UsageSample is what one replica used between two readings. A replica's first sample begins when it
// became ready. Its samples adjoin, except that they leave out time that the clock skipped.
// A resize ends one, so that its Limits hold throughout.
type UsageSample struct {
	Function string
	Replica  string
	From, To time.Time
	CPU      time.Duration
	// MemoryBytes is the mean of the two readings.
	MemoryBytes int64
	Limits      openfaas.Limits
}

// Observer is told what the platform's replicas do. Its methods are called from many goroutines,
// in order for any one replica. They must be quick and must not call the platform.
type Observer interface {
	Replica(ReplicaEvent)
	Usage(UsageSample)
	// Limits says that an update has changed a function's limits, whether or not it has a replica.
	Limits(function string, limits openfaas.Limits)
}
