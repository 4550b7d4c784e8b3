package kubernetes

import (
	"context"
	"errors"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kuberuntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

// follower hears of the pods and ReplicaSets that have its name in groupLabel.
type follower func(object metav1.Object, deleted bool)

// watch follows this run's pods and ReplicaSets, and no others.
type watch struct {
	stop context.CancelFunc
	// objects counts them.
	objects latest[int]

	mu        sync.Mutex
	followers map[string]follower
}

func startWatch(ctx context.Context, c *cluster, selector string) (*watch, error) {
	w := &watch{followers: map[string]follower{}}
	// An informer logs each reconnection to standard error, unless it has a logger that does nothing.
	var watching context.Context
	watching, w.stop = context.WithCancel(klog.NewContext(context.Background(), klog.Logger{}))
	for resource, kind := range map[string]kuberuntime.Object{"pods": &corev1.Pod{}, "replicasets": &appsv1.ReplicaSet{}} {
		// An informer that is refused retries in silence.
		for _, watching := range []string{"false", "true"} {
			answer, err := c.request("GET", resource).Param("labelSelector", selector).Param("watch", watching).Stream(ctx)
			if err != nil {
				w.stop()
				return nil, err
			}
			answer.Close()
		}
		source := cache.NewFilteredListWatchFromClient(c.client(resource), resource, c.namespace,
			func(options *metav1.ListOptions) { options.LabelSelector = selector })
		_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
			ListerWatcher: source, ObjectType: kind, Logger: &klog.Logger{},
			Handler: cache.ResourceEventHandlerFuncs{
				AddFunc:    func(object any) { w.tell(object, 1) },
				UpdateFunc: func(_, object any) { w.tell(object, 0) },
				DeleteFunc: func(object any) { w.tell(object, -1) },
			},
		})
		go informer.RunWithContext(watching)
	}
	return w, nil
}

func (w *watch) tell(event any, added int) {
	if missed, ok := event.(cache.DeletedFinalStateUnknown); ok {
		event = missed.Obj
	}
	object := event.(metav1.Object)
	w.mu.Lock()
	w.objects.set(w.objects.get() + added)
	follow := w.followers[object.GetLabels()[groupLabel]]
	w.mu.Unlock()
	if follow != nil {
		follow(object, added < 0)
	}
}

// follow must come before the group's first object is made.
func (w *watch) follow(group string, follow follower) (stop func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.followers[group] = follow
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.followers, group)
	}
}

func (w *watch) awaitEmpty(ctx context.Context) error {
	if _, empty := w.objects.await(ctx, func(count int) bool { return count == 0 }); !empty {
		return errors.New("some pods or ReplicaSets have not gone")
	}
	return nil
}
