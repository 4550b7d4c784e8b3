package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/thaw/thaw/harness/runtimes"
)

var errUsageForbidden = errors.New("they come from the kubelets, and this user may not get nodes/proxy")

// usageReader asks the kubelets, through the API server. The metrics API is no use here: it gives a rate
// over a past window where a counter is needed, and not every cluster has it.
type usageReader struct {
	*cluster
	allowed bool
	// nodes holds a *node for each name.
	nodes sync.Map
}

// node shares one summary among the replicas that were waiting when it was asked for.
type node struct {
	mu      sync.Mutex
	askedAt time.Time
	summary summary
}

// summary is the part of a kubelet's /stats/summary that is needed.
type summary struct {
	Pods []struct {
		PodRef     struct{ UID string }
		Containers []containerUsage
	}
}

type containerUsage struct {
	Name string
	CPU  struct {
		Time                 time.Time
		UsageCoreNanoSeconds int64
	}
	Memory struct{ WorkingSetBytes int64 }
}

func newUsageReader(ctx context.Context, c *cluster) (*usageReader, error) {
	allowed, err := c.may(ctx, right{Verb: "get", Resource: "nodes", Subresource: "proxy"})
	return &usageReader{cluster: c, allowed: allowed}, err
}

func (u *usageReader) read(ctx context.Context, p pod) (containerUsage, error) {
	if !u.allowed {
		return containerUsage{}, errUsageForbidden
	}
	wantedAt := time.Now()
	shared, _ := u.nodes.LoadOrStore(p.Spec.NodeName, &node{})
	n := shared.(*node)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.askedAt.Before(wantedAt) {
		askedAt, fresh := time.Now(), summary{}
		request := u.core.Get().Resource("nodes").Name(p.Spec.NodeName).SubResource("proxy", "stats", "summary")
		if err := decode(request.Param("only_cpu_and_memory", "true").Do(ctx), &fresh); err != nil {
			return containerUsage{}, err
		}
		n.askedAt, n.summary = askedAt, fresh
	}
	for _, listed := range n.summary.Pods {
		for _, container := range listed.Containers {
			if listed.PodRef.UID == string(p.UID) && container.Name == containerName && container.Memory.WorkingSetBytes > 0 {
				return container, nil
			}
		}
	}
	return containerUsage{}, fmt.Errorf("the kubelet has no figures for pod %s yet", p.Name)
}

// readUsage refuses a reading that it has given before. A kubelet may take one only every 10 to 15 s,
// and a repeat would pass for a replica that had done no work.
func (r *replica) readUsage(ctx context.Context) (runtimes.Usage, error) {
	d := r.deployment
	read, err := d.usage.read(ctx, r.pod.get())
	if err != nil {
		return runtimes.Usage{}, err
	}
	usage := runtimes.Usage{CPU: time.Duration(read.CPU.UsageCoreNanoSeconds), MemoryBytes: read.Memory.WorkingSetBytes}
	d.mu.Lock()
	defer d.mu.Unlock()
	if read == r.reading {
		return runtimes.Usage{}, fmt.Errorf("the kubelet has no new figures for pod %s", r.name)
	}
	r.reading = read
	return usage, nil
}
