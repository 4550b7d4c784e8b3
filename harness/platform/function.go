package platform

import (
	"time"

	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/internal/openfaas"
)

// function is one deployed function, and the runtime's Watcher for it. Its exported methods take the
// platform's mutex, and the others need it.
type function struct {
	platform  *Platform
	name      string
	createdAt time.Time
	running   runtimes.Function
	tally     *tally

	revision *revision
	desired  int
	removed  bool
	// replicas holds all that are not yet gone, oldest first.
	replicas  []*replica
	unsettled bool

	// next is where the search for the least busy replica begins.
	next int
	held []*ticket
	cold coldEvents
}

// revision is a deployment with all that follows from it. It never changes.
type revision struct {
	settings openfaas.Settings
	scaling  openfaas.Scaling
	spec     runtimes.Spec
}

func (f *function) scale(replicas int) {
	if replicas == 0 {
		if len(f.held) > 0 {
			// The held requests would wake the function again at once.
			replicas = f.revision.scaling.Min
		} else {
			f.cold.end()
		}
	}
	if replicas != f.desired {
		f.desired = replicas
		f.running.Scale(replicas)
		f.platform.metrics.setReplicas(f.tally, replicas)
	}
	f.changed()
}

// changed follows every change to the desired count or to a replica.
func (f *function) changed() {
	unsettled := len(f.replicas) != f.desired
	for _, r := range f.replicas {
		unsettled = unsettled || !r.available() || r.revision != f.revision
	}
	ongoing := 0
	if unsettled && !f.unsettled {
		ongoing = 1
	} else if f.unsettled && !unsettled {
		ongoing = -1
	}
	f.unsettled = unsettled
	f.platform.activity.change(ongoing)
}

func (f *function) status(now time.Time) openfaas.Status {
	status := openfaas.Status{
		Name: f.name, Settings: f.revision.settings, Replicas: f.desired, CreatedAt: f.createdAt,
		InvocationCount: float64(f.platform.metrics.finishedBy(f.tally, now)),
	}
	for _, r := range f.replicas {
		if !r.available() {
			continue
		}
		status.AvailableReplicas++
		if r.meter.known {
			if status.Usage == nil {
				status.Usage = &openfaas.Usage{}
			}
			status.Usage.MilliCPU += r.meter.milliCPU(now)
			status.Usage.MemoryBytes += float64(r.meter.last.MemoryBytes)
		}
	}
	return status
}
