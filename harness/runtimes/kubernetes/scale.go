package kubernetes

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const retryEvery = time.Second

// keepScaled makes the cluster follow the function's decisions, for as long as the function lasts.
func (f *function) keepScaled() {
	var retry <-chan time.Time
	for {
		select {
		case <-f.scaling.Done():
			return
		case <-f.wake:
		case <-retry:
		}
		f.mu.Lock()
		deployments := slices.Clone(f.deployments)
		f.mu.Unlock()
		retry = nil
		for _, d := range deployments {
			p := d.plan()
			err := d.apply(p)
			if d.noteRefusal(err); err != nil || p.missing {
				retry = time.After(retryEvery)
			}
		}
	}
}

// plan is what a Deployment should come to.
type plan struct {
	scale int
	// finished are the pods that have no more work and are still there.
	finished []*replica
	// predictable says that lowering the scale will take those pods, once they are marked. Whatever the
	// marks, Kubernetes first takes any pod that is not ready.
	predictable bool
	// missing says that a wanted pod does not exist yet, and obsolete that the Deployment has been replaced.
	missing, obsolete bool
}

func (d *deployment) plan() plan {
	d.mu.Lock()
	defer d.mu.Unlock()
	p := plan{
		scale: d.missing, predictable: d.missing == 0,
		missing: d.missing > 0, obsolete: d != d.current() && len(d.replicas) == 0,
	}
	for _, r := range d.replicas {
		switch pod := r.pod.get(); {
		case r.stage == unclaimed || pod.leaving():
		case r.stage == finished:
			p.finished = append(p.finished, r)
		default:
			p.scale++
			p.predictable = p.predictable && pod.ready()
		}
	}
	return p
}

func (d *deployment) apply(p plan) error {
	if p.obsolete {
		return d.remove()
	}
	for _, r := range p.finished {
		var err error
		switch {
		case r.deleted || p.scale == 0:
		case !p.predictable:
			err = d.delete("pods", r.name)
			r.deleted = err == nil
		case !r.marked:
			err = d.patch("pods", r.name, fields{"metadata": fields{"annotations": fields{corev1.PodDeletionCost: "-1"}}})
			r.marked = err == nil
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	// Someone else may have scaled or deleted it, so a pod that is missing is asked for again now and then.
	if p.scale != d.scale || (p.missing && time.Since(d.scaledAt) >= retryEvery) {
		if err := d.patch("deployments", d.name, fields{"spec": fields{"replicas": p.scale}}, "scale"); err != nil {
			// It may have been carried out all the same.
			d.scale = -1
			return err
		}
		d.scale, d.scaledAt = p.scale, time.Now()
	}
	return nil
}

// noteRefusal follows the cluster's refusals to make a pod that is wanted, as under a quota. There is then
// no pod to fail, so a refusal that lasts is told to the watcher as a failed start.
func (d *deployment) noteRefusal(refusal error) {
	if set := d.replicaSet.get(); refusal == nil && set != nil {
		for _, condition := range set.Status.Conditions {
			if condition.Type == appsv1.ReplicaSetReplicaFailure {
				refusal = reason(condition.Reason, condition.Message)
			}
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case refusal == nil || d.missing == 0:
		d.refusedSince = time.Time{}
	case d.refusedSince.IsZero():
		d.refusedSince = time.Now()
	case time.Since(d.refusedSince) >= stuckAfter:
		d.refusedSince = time.Now()
		d.refusals++
		name := fmt.Sprintf("%s-refused-%d", d.name, d.refusals)
		d.lives.Go(func() {
			d.watcher.Starting(name)
			d.watcher.Gone(name, fmt.Errorf("could not start: %w", refusal))
		})
	}
}
