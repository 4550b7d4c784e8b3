package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/internal/clock"
	"github.com/thaw/thaw/internal/openfaas"
)

const (
	// resizeTimeout is how long a node has to apply new limits before the pod is replaced instead.
	resizeTimeout = 20 * time.Second
	// longestDelay bounds the wait before a pod that failed is replaced.
	longestDelay = 10 * time.Second
)

// stage is how far a pod has come as a replica.
type stage int

const (
	// unclaimed pods are unknown to the watcher.
	unclaimed stage = iota
	claimed
	// A replica is offered just before the watcher is told that it is ready, and taken once that call has returned.
	offered
	taken
	// finished pods have been drained or have failed.
	finished
)

// replica is one pod.
type replica struct {
	deployment *deployment
	name       string
	pod        latest[pod]
	// wanted ends when the replica is retired.
	wanted context.Context
	retire context.CancelFunc

	// The function's mutex guards these.
	stage       stage
	unresizable bool
	// reading is the last of its usage.
	reading containerUsage

	// Only keepScaled uses these.
	marked, deleted bool

	// resizing guards the rest, and keeps news of limits from following Gone.
	resizing sync.Mutex
	healthy  bool
	// limits are those that the watcher takes it to have.
	limits openfaas.Limits
	// inForce is the limitsText of those that it has. They differ for a pod that was made just before a resize.
	inForce string
}

// newReplica needs the function's mutex.
func newReplica(d *deployment, object *corev1.Pod) *replica {
	r := &replica{deployment: d, name: object.Name, limits: d.spec.Limits, inForce: object.Annotations[limitsAnnotation]}
	r.wanted, r.retire = context.WithCancel(context.Background())
	return r
}

func (r *replica) live() {
	d := r.deployment
	d.watcher.Starting(r.name)
	address, disconnect, cause := r.start()
	if address != "" {
		cause = r.serve(address)
		disconnect()
	}
	r.setHealthy(false)

	finish := func() {
		r.retire()
		r.stage = finished
	}
	if cause == nil {
		d.change(finish)
		ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
		defer cancel()
		r.pod.await(ctx, func(p pod) bool { return p.deleted })
		d.watcher.Gone(r.name, nil)
		return
	}

	// The watcher hears of a failure at once. The pod then keeps its place for longer with each failure in a row.
	var delay time.Duration
	d.change(func() {
		delay = min(time.Duration(d.failures)*time.Second, longestDelay)
		r.stage, d.failures = claimed, d.failures+1
	})
	d.watcher.Gone(r.name, cause)
	clock.Sleep(r.wanted, delay)
	d.change(finish)
}

// start returns where the pod answers, or why it does not, or neither if it is no longer wanted.
func (r *replica) start() (address string, disconnect func(), err error) {
	d := r.deployment
	ctx, cancel := context.WithTimeout(r.wanted, d.startTimeout)
	defer cancel()
	p, err := d.awaitStart(ctx, &r.pod, pod.ready)
	if err == nil {
		if address, disconnect, err = d.reach(ctx, p); err == nil {
			return address, disconnect, nil
		}
	}
	if r.wanted.Err() != nil || p.leaving() {
		return "", nil, nil
	}
	return "", nil, fmt.Errorf("could not start: %w", err)
}

func (r *runtime) reach(ctx context.Context, p pod) (address string, disconnect func(), err error) {
	if r.route == PortForward {
		return r.forward(ctx, p.Name)
	}
	return net.JoinHostPort(p.Status.PodIP, strconv.Itoa(runtimes.Port)), func() {}, nil
}

// serve offers the pod to the watcher until it is retired or dies.
func (r *replica) serve(address string) (cause error) {
	d := r.deployment
	r.setHealthy(true)
	// The limits may have changed while it was starting.
	r.resize()
	d.change(func() { r.stage = offered })
	if r.wanted.Err() != nil {
		return nil
	}
	d.watcher.Ready(r.name, address)
	// Only now that the watcher can use this replica may the one that it replaces go.
	d.change(func() { r.stage, d.failures = taken, 0 })

	if p, _ := r.pod.await(r.wanted, func(p pod) bool { return death(p) != nil }); death(p) != nil {
		return death(p)
	}
	r.setHealthy(false)
	ctx, cancel := context.WithCancel(d.patience)
	defer cancel()
	go func() {
		r.pod.await(ctx, func(p pod) bool { return death(p) != nil })
		cancel()
	}()
	d.watcher.Drain(ctx, r.name)
	if p := r.pod.get(); !p.leaving() {
		return death(p)
	}
	return nil
}

// death says why a pod that was ready can serve no more. One that is being deleted gracefully still can.
func death(p pod) error {
	grace := p.DeletionGracePeriodSeconds
	switch {
	case p.failure() != nil:
		return fmt.Errorf("died: %w", p.failure())
	case p.deleted || (grace != nil && *grace == 0):
		return errors.New("died: its pod was deleted")
	case !p.ready() && !p.leaving():
		condition := p.condition(corev1.PodReady)
		return fmt.Errorf("no longer ready: %w", reason(condition.Reason, condition.Message))
	}
	return nil
}

func (r *replica) setHealthy(healthy bool) {
	r.resizing.Lock()
	defer r.resizing.Unlock()
	r.healthy = healthy
}

// resize brings a healthy replica to the function's limits, or else has it replaced.
func (r *replica) resize() {
	r.resizing.Lock()
	defer r.resizing.Unlock()
	d := r.deployment
	d.mu.Lock()
	limits, current := d.spec.Limits, d == d.current()
	d.mu.Unlock()
	if !r.healthy || !current {
		return
	}
	if r.inForce != limitsText(limits) && !r.resizePod(limits) {
		d.change(func() { r.unresizable = true })
		return
	}
	if r.inForce = limitsText(limits); limits != r.limits {
		r.limits = limits
		d.watcher.Resized(r.name, limits)
	}
}

// resizePod reports whether the node has put the limits in force.
func (r *replica) resizePod(limits openfaas.Limits) bool {
	if r.deployment.patch("pods", r.name, withLimits(limits), "resize") != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(r.wanted, resizeTimeout)
	defer cancel()
	resized := func(p pod) bool { return hasLimits(p.container().Resources, limits) }
	p, _ := r.pod.await(ctx, func(p pod) bool {
		return resized(p) || death(p) != nil || p.condition(corev1.PodResizePending).Reason == corev1.PodReasonInfeasible
	})
	return resized(p)
}
