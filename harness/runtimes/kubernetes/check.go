package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/thaw/thaw/harness/builtin"
	"github.com/thaw/thaw/harness/runtimes"
)

const (
	pullTimeout  = 10 * time.Minute
	trialCommand = "/thaw-only-checks-the-image"
)

const builtinAdvice = `the cluster needs the built-in functions' image. From Thaw's repository, either push it:
    docker build -t REGISTRY/thaw-functions functions && docker push REGISTRY/thaw-functions
  and give --kube-image REGISTRY/thaw-functions, or load it on every node of a local cluster:
    docker build -t ` + builtin.Image + ` functions && kind load docker-image ` + builtin.Image

// Check has a node fetch the image, once for each image.
func (r *runtime) Check(ctx context.Context, spec runtimes.Spec) error {
	if err := spec.Validate(); err != nil {
		return err
	}
	if _, passed := r.tried.Load(spec.Image); passed {
		return nil
	}
	if err := r.try(ctx, spec); err != nil {
		return err
	}
	r.tried.Store(spec.Image, true)
	return nil
}

// try makes a pod of the image with a command that does not exist, so that none of its code runs.
func (r *runtime) try(ctx context.Context, spec runtimes.Spec) (err error) {
	name, err := r.newName("trial")
	if err != nil {
		return err
	}
	trial := &corev1.Pod{ObjectMeta: r.metadata(name), Spec: r.restrictedPod(spec)}
	trial.Spec.Containers[0].Command = []string{trialCommand}
	trial.Spec.RestartPolicy, trial.Spec.TerminationGracePeriodSeconds = corev1.RestartPolicyNever, new(int64(0))

	var watched latest[pod]
	watched.set(pod{Pod: trial})
	defer r.watch.follow(name, func(object metav1.Object, deleted bool) { watched.set(pod{object.(*corev1.Pod), deleted}) })()
	if err := r.create("pods", trial); err != nil {
		// After a time-out it may exist all the same.
		_ = r.delete("pods", name)
		return err
	}
	defer func() { err = errors.Join(err, r.delete("pods", name)) }()

	ctx, cancel := context.WithTimeout(ctx, pullTimeout)
	defer cancel()
	p, err := r.awaitStart(ctx, &watched, pod.gotImage)
	if err == nil {
		return nil
	}
	err = fmt.Errorf("a pod of image %q cannot start: %w", trial.Spec.Containers[0].Image, err)
	if spec.Image == builtin.Image && p.failure() != nil && p.container().State.Waiting != nil {
		err = fmt.Errorf("%w\n  %s", err, builtinAdvice)
	}
	return err
}

// gotImage reports whether a trial pod has come as far as its command. Containerd misses that only when it
// starts the container, but CRI-O will not even make one.
func (p pod) gotImage() bool {
	container := p.container()
	return container.ContainerID != "" || (container.State.Waiting != nil && strings.Contains(container.State.Waiting.Message, trialCommand))
}
