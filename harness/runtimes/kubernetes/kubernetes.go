// Package kubernetes runs each function as a Deployment, in one namespace of a cluster.
//
// Kubernetes places the pods and replaces those that die. This package follows them through a watch,
// and lowers a Deployment's scale only once the pods that are to go have been drained.
package kubernetes

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/thaw/thaw/harness/runtimes"
)

// Name is what users call this runtime.
const Name = "kubernetes"

// The routes that requests can take to a pod.
const (
	// Direct is to the pod's own address.
	Direct = "direct"
	// PortForward is through the API server and the kubelet.
	PortForward = "port-forward"
)

const (
	// callTimeout bounds one call to the API server.
	callTimeout = 30 * time.Second
	// cleanupTimeout leaves room for a pod that uses all of its grace period.
	cleanupTimeout = 90 * time.Second
	// startTimeout leaves room for a JVM under a small CPU limit.
	startTimeout = 2 * time.Minute
	// stuckAfter is how long Kubernetes may refuse a pod before that counts as a failed start. The
	// pods that are leaving hold their room for most of it.
	stuckAfter = 5 * time.Second
)

// ErrKubeconfig is wrapped in Open's error when the options and the kubeconfig name no namespace of a cluster.
var ErrKubeconfig = errors.New("kubeconfig")

var errClosed = errors.New("the runtime is closed")

// Options say where and how to run. The zero value uses what kubectl would.
type Options struct {
	Kubeconfig, Context, Namespace string
	// Image is what the cluster calls the built-in functions' image. If it is empty, the nodes must have it already.
	Image string
	// Route is Direct inside the cluster and PortForward outside it, unless it is set.
	Route string
	// Notices is told which cluster is about to be used.
	Notices io.Writer
}

// Check refuses options that no cluster could meet.
func (o Options) Check() error {
	if o.Route != "" && o.Route != Direct && o.Route != PortForward {
		return fmt.Errorf("unknown route %q: choose %s or %s", o.Route, Direct, PortForward)
	}
	return nil
}

type runtime struct {
	*cluster
	// id is the value of runLabel on everything that this runtime makes.
	id, image, route, version string
	startTimeout              time.Duration
	watch                     *watch
	usage                     *usageReader
	// tried holds the images that the cluster was able to get.
	tried sync.Map

	mu        sync.Mutex
	functions map[*function]struct{}
	named     int
	closed    bool

	cleanup    sync.Once
	cleanupErr error
}

// Open connects to the cluster. It changes nothing there.
func Open(ctx context.Context, options Options) (runtimes.Runtime, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	c, err := findCluster(options)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrKubeconfig, err)
	}
	r, err := open(ctx, c, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c, err)
	}
	return r, nil
}

func open(ctx context.Context, c *cluster, options Options) (*runtime, error) {
	r := &runtime{
		cluster: c, id: strings.ToLower(rand.Text()[:8]), image: options.Image, route: cmp.Or(options.Route, PortForward),
		startTimeout: startTimeout, functions: map[*function]struct{}{},
	}
	if options.Route == "" && c.inside() {
		r.route = Direct
	}
	notices := cmp.Or(options.Notices, io.Discard)
	fmt.Fprintf(notices, "Using %s; all that this run makes is labelled %s\n", c, r.selector())

	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var err error
	if err = c.connect(); err != nil {
		return nil, err
	}
	if r.version, err = c.serverVersion(ctx); err != nil {
		return nil, err
	}
	if r.usage, err = newUsageReader(ctx, c); err != nil {
		return nil, err
	}
	if !r.usage.allowed {
		fmt.Fprintf(notices, "CPU and memory use will be unknown: %v\n", errUsageForbidden)
	}
	if r.watch, err = startWatch(ctx, c, r.selector()); err != nil {
		return nil, err
	}
	if err = c.checkMayRemove(ctx); err != nil {
		r.watch.stop()
		return nil, err
	}
	return r, nil
}

func (r *runtime) Info() runtimes.Info {
	return runtimes.Info{Name: Name, Version: r.version, Route: r.route}
}

func (r *runtime) Deploy(ctx context.Context, spec runtimes.Spec, watcher runtimes.Watcher) (runtimes.Function, error) {
	if err := r.Check(ctx, spec); err != nil {
		return nil, err
	}
	f := newFunction(r, spec.Name, watcher)
	r.mu.Lock()
	if r.closed {
		r.mu.Unlock()
		return nil, errClosed
	}
	r.functions[f] = struct{}{}
	r.mu.Unlock()

	go f.keepScaled()
	if err := f.Update(ctx, spec); err != nil {
		return nil, errors.Join(err, f.Remove(ctx))
	}
	return f, nil
}

// Close drains until ctx ends, and returns when the cluster has nothing of this run's.
func (r *runtime) Close(ctx context.Context) error {
	r.mu.Lock()
	r.closed = true
	functions := slices.Collect(maps.Keys(r.functions))
	r.mu.Unlock()

	problems := make([]error, len(functions)+1)
	var removals sync.WaitGroup
	for i, f := range functions {
		removals.Go(func() { problems[i] = f.Remove(ctx) })
	}
	removals.Wait()

	r.cleanup.Do(func() {
		defer r.watch.stop()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		if r.cleanupErr = errors.Join(problems...); r.cleanupErr == nil {
			r.cleanupErr = r.watch.awaitEmpty(ctx)
		}
		if r.cleanupErr != nil {
			r.cleanupErr = fmt.Errorf("%w\nremove what is left in %s with: kubectl delete deployments,pods,secrets -n %s -l %s",
				r.cleanupErr, r.cluster, r.namespace, r.selector())
		}
	})
	return r.cleanupErr
}

func (r *runtime) selector() string { return runLabel + "=" + r.id }

// newName names an object after a function, and leaves room for what Kubernetes adds to name a pod.
func (r *runtime) newName(function string) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return "", errClosed
	}
	r.named++
	return fmt.Sprintf("%.30s-%s-%d", function, r.id, r.named), nil
}

func (r *runtime) forget(f *function) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.functions, f)
}
