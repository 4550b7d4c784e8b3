package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/thaw/thaw/harness/runtimes"
)

// Usage prefers the cgroup's own files, because an engine such as 20.10 takes up to a second to answer.
func (c *instance) Usage(ctx context.Context) (runtimes.Usage, error) {
	if c.cgroup != nil {
		return c.cgroup.usage()
	}
	response, err := c.engine.ContainerStats(ctx, c.id, client.ContainerStatsOptions{})
	if err != nil {
		return runtimes.Usage{}, err
	}
	defer response.Body.Close()
	var stats container.StatsResponse
	if err := json.NewDecoder(response.Body).Decode(&stats); err != nil {
		return runtimes.Usage{}, err
	}
	memory := stats.MemoryStats
	if memory.Usage == 0 {
		return runtimes.Usage{}, errors.New("the engine has no usage figures: the container has stopped, or has no cgroup")
	}
	inactive := cmp.Or(memory.Stats[cgroupV1.inactive.key], memory.Stats[cgroupV2.inactive.key])
	return runtimes.Usage{
		CPU:         time.Duration(stats.CPUStats.CPUUsage.TotalUsage),
		MemoryBytes: workingSet(int64(memory.Usage), int64(inactive)),
	}, nil
}

// workingSet leaves out the file cache that could be dropped, as docker stats and Kubernetes do.
func workingSet(charged, inactive int64) int64 { return max(charged-inactive, 0) }
