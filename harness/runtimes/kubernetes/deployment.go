package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/internal/openfaas"
)

// deployment is a Deployment, with the Secret of the same name if it has secrets.
type deployment struct {
	*function
	name       string
	hasSecrets bool
	unfollow   func()
	replicaSet latest[*appsv1.ReplicaSet]

	// The function's mutex guards these.
	replicas []*replica // one for each pod, oldest first
	missing  int        // pods that are wanted and do not exist yet
	failures int        // replicas that have failed in a row

	// Only keepScaled uses these.
	scale                  int
	scaledAt, refusedSince time.Time
	refusals               int
}

func (f *function) newDeployment(spec runtimes.Spec) (*deployment, error) {
	name, err := f.newName(f.name)
	if err != nil {
		return nil, err
	}
	d := &deployment{function: f, name: name, hasSecrets: len(spec.Secrets) > 0}
	d.unfollow = f.watch.follow(name, d.observe)
	if d.hasSecrets {
		err = f.create("secrets", &corev1.Secret{ObjectMeta: f.metadata(name), Immutable: new(true), Data: spec.Secrets})
	}
	if err == nil {
		err = f.create("deployments", f.deploymentObject(name, spec))
	}
	if err != nil {
		// What was refused needs no deleting, and its deletion may be refused too.
		_ = d.remove()
		return nil, err
	}
	return d, nil
}

func (d *deployment) observe(object metav1.Object, deleted bool) {
	d.change(func() {
		switch object := object.(type) {
		case *appsv1.ReplicaSet:
			d.replicaSet.set(object)
		case *corev1.Pod:
			at := slices.IndexFunc(d.replicas, func(r *replica) bool { return r.name == object.Name })
			if at < 0 {
				at, d.replicas = len(d.replicas), append(d.replicas, newReplica(d, object))
			}
			if d.replicas[at].pod.set(pod{object, deleted}); deleted {
				d.replicas[at].retire()
				d.replicas = slices.Delete(d.replicas, at, at+1)
			}
		}
	})
}

// resize gives new limits to the running pods and to later ones, and replaces none.
//
// A Deployment rolls when no ReplicaSet has its template. So it is paused, which leaves it free to scale,
// and its ReplicaSet gets the same change.
func (d *deployment) resize(ctx context.Context, limits openfaas.Limits) error {
	waiting, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	replicaSet, exists := d.replicaSet.await(waiting, func(set *appsv1.ReplicaSet) bool { return set != nil })
	if !exists {
		return fmt.Errorf("deployment %s has no ReplicaSet: %w", d.name, waiting.Err())
	}
	if err := d.patch("deployments", d.name, fields{"spec": fields{"paused": true, "template": withLimits(limits)}}); err != nil {
		return err
	}
	if err := d.patch("replicasets", replicaSet.Name, fields{"spec": fields{"template": withLimits(limits)}}); err != nil {
		return err
	}

	d.mu.Lock()
	d.spec.Limits = limits
	replicas := slices.Clone(d.replicas)
	d.mu.Unlock()
	var resizes sync.WaitGroup
	for _, r := range replicas {
		resizes.Go(r.resize)
	}
	resizes.Wait()
	return nil
}

// remove leaves the ReplicaSet, and any pod that is left, to Kubernetes' garbage collector.
func (d *deployment) remove() error {
	err := d.delete("deployments", d.name)
	if d.hasSecrets {
		err = errors.Join(err, d.delete("secrets", d.name))
	}
	if err == nil {
		d.unfollow()
		d.change(func() {
			d.deployments = slices.DeleteFunc(d.deployments, func(other *deployment) bool { return other == d })
		})
	}
	return err
}
