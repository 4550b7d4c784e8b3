package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/thaw/thaw/harness/runtimes/pool"
)

var (
	// harmlessWaits are the reasons for which a container waits when nothing is wrong.
	harmlessWaits = []string{"", "ContainerCreating", "PodInitializing"}
	// fatalWarnings are the failures that show only as events, and never in a pod's status.
	fatalWarnings = []string{"FailedCreatePodSandBox", "FailedMount"}
)

// pod is what the watch last said of one.
type pod struct {
	*corev1.Pod
	// deleted says that the API server no longer has it.
	deleted bool
}

func (p pod) leaving() bool { return p.deleted || p.DeletionTimestamp != nil }

func (p pod) container() corev1.ContainerStatus {
	for _, status := range p.Status.ContainerStatuses {
		if status.Name == containerName {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

func (p pod) condition(kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range p.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

func (p pod) ready() bool {
	return p.condition(corev1.PodReady).Status == corev1.ConditionTrue && p.Status.PodIP != ""
}

// ended says how the container ended, if it ever has.
func (p pod) ended() error {
	container := p.container()
	end := container.LastTerminationState.Terminated
	if end == nil {
		end = container.State.Terminated
	}
	if end == nil {
		return nil
	}
	err := fmt.Errorf("exit status %d (%s)", end.ExitCode, end.Reason)
	if end.Reason == "OOMKilled" {
		err = fmt.Errorf("out of memory at a limit of %d MiB: %w", p.Spec.Containers[0].Resources.Limits.Memory().Value()>>20, err)
	}
	var output pool.Tail
	if _, _ = io.WriteString(&output, end.Message); output.String() != "" {
		// Quoted, so that a function's output cannot drive a terminal.
		err = fmt.Errorf("%w; last output: %q", err, output.String())
	}
	return err
}

// failure is Kubernetes' reason why the pod does not run, if its status has one.
func (p pod) failure() error {
	if p.Status.Phase == corev1.PodFailed && p.Status.Reason != "" {
		return reason(p.Status.Reason, p.Status.Message)
	}
	if err := p.ended(); err != nil {
		return err
	}
	if waiting := p.container().State.Waiting; waiting != nil && !slices.Contains(harmlessWaits, waiting.Reason) {
		return reason(waiting.Reason, waiting.Message)
	}
	return nil
}

func reason(code, message string) error {
	return errors.New(strings.TrimSuffix(code+": "+strings.TrimSpace(message), ": "))
}

// awaitStart returns the pod once it has arrived, or why it will not. It gives up when ctx ends.
func (c *cluster) awaitStart(ctx context.Context, watched *latest[pod], arrived func(pod) bool) (pod, error) {
	var warning error
	for {
		patience, cancel := context.WithTimeout(ctx, stuckAfter)
		p, _ := watched.await(patience, func(p pod) bool { return arrived(p) || p.leaving() || p.failure() != nil })
		cancel()
		switch scheduled := p.condition(corev1.PodScheduled); {
		case p.leaving():
			return p, errors.New("its pod was deleted")
		case arrived(p):
			return p, nil
		case p.failure() != nil:
			return p, p.failure()
		case ctx.Err() != nil && warning != nil:
			return p, fmt.Errorf("not ready in time: %w", warning)
		case ctx.Err() != nil:
			return p, fmt.Errorf("not ready in time: its pod is %s", p.Status.Phase)
		case scheduled.Reason == corev1.PodReasonUnschedulable:
			return p, reason(scheduled.Reason, scheduled.Message)
		}
		for _, event := range c.warnings(ctx, p) {
			warning = reason(event.Reason, event.Message)
			if event.Count > 2 && slices.Contains(fatalWarnings, event.Reason) && p.container().State.Running == nil {
				return p, warning
			}
		}
	}
}

// warnings returns the pod's, oldest first, with Count set to how many so far had the same reason.
// They only explain, so a failure to read them is none of the pod's.
func (c *cluster) warnings(ctx context.Context, p pod) []corev1.Event {
	var events corev1.EventList
	_ = c.request("GET", "events").Param("fieldSelector", "type=Warning,involvedObject.name="+p.Name).Do(ctx).Into(&events)
	slices.SortStableFunc(events.Items, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	counts := map[string]int32{}
	for i := range events.Items {
		event := &events.Items[i]
		counts[event.Reason] += max(event.Count, 1)
		event.Count = counts[event.Reason]
	}
	return events.Items
}
