package remote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/thaw/thaw/agentd/loop"
	"github.com/thaw/thaw/internal/clock"
	"github.com/thaw/thaw/internal/openfaas"
)

const (
	longestName = 63
	// startTimeout leaves room for nodes to pull an image.
	startTimeout = 5 * time.Minute
	// deployPatience is shorter than that of other calls, since providers answer some lasting faults with 500.
	deployPatience = time.Minute
	// deployGrace is how long a deploy may go on after an interrupt. Cut short, it could land after the clean-up.
	deployGrace = 20 * time.Second
	// lateLanding is how long a deploy whose answer was lost is given to show.
	lateLanding = 3 * time.Second
	// readBack is how long a scale request may take to show in a status.
	readBack = 3 * time.Second
	// removalGrace is how long the clean-up may go on after an interrupt.
	removalGrace = time.Minute
)

// triggers are the annotations by which connectors find the functions to call.
var triggers = []string{"topic", "schedule"}

// Batch is functions that are deployed and removed together, under names that no other batch has.
type Batch struct {
	*Visit
	prefix string
	copies []*Copy
}

// Copy is a function that a batch has tried to deploy.
type Copy struct {
	Name string
	// Route is what follows /function/, and Series names it in the metrics.
	Route, Series string
	// doubtful says that a deploy got no answer, and may yet take effect.
	doubtful bool
}

// NewBatch returns one with no functions. Close it however its use ends.
func (v *Visit) NewBatch() *Batch {
	v.batches++
	return &Batch{Visit: v, prefix: prefixOf(v.ID) + strconv.Itoa(v.batches) + "-"}
}

// Owns reports whether the batch deployed a function: a name alone proves nothing.
func (b *Batch) Owns(status openfaas.Status) bool {
	return status.Labels[openfaas.RunLabel] == b.ID && strings.HasPrefix(status.Name, b.prefix)
}

// nameFor numbers a name that has to be cut, since two could be cut alike.
func (b *Batch) nameFor(original string) string {
	name := b.prefix + original
	if len(name) < longestName {
		return name
	}
	number := "-" + strconv.Itoa(len(b.copies))
	return name[:longestName-len(number)] + number
}

// Deploy creates a copy of a function, which no agentd manages and no connector calls.
func (b *Batch) Deploy(ctx context.Context, function openfaas.Deployment) (*Copy, error) {
	c := &Copy{Name: b.nameFor(function.Service)}
	function.Service, function.Namespace = c.Name, b.Namespace
	function.Labels, function.Annotations = labelled(function.Labels, openfaas.RunLabel, b.ID), maps.Clone(function.Annotations)
	delete(function.Labels, loop.ManageLabel)
	maps.DeleteFunc(function.Annotations, func(key, _ string) bool { return slices.Contains(triggers, key) })
	if c.Route = c.Name; b.Namespace != "" {
		c.Route += "." + b.Namespace
	}

	switch _, found, err := b.find(ctx, c.Name); {
	case err != nil:
		return nil, err
	case found:
		return nil, fmt.Errorf("a function named %s exists already, and was left alone", c.Name)
	}
	b.copies = append(b.copies, c)
	if err := b.create(ctx, c, function); err != nil {
		return nil, err
	}
	// An operator creates the function some time after the answer.
	status, err := b.Await(ctx, c, "appear", func(openfaas.Status) bool { return true })
	c.Series, c.doubtful = status.Series(), err != nil
	return c, err
}

// create only ever POSTs, which no provider takes as leave to replace a function.
func (b *Batch) create(ctx context.Context, c *Copy, function openfaas.Deployment) error {
	lasting, cancel := outlast(ctx, deployGrace)
	defer cancel()
	trying, giveUp := context.WithTimeout(ctx, deployPatience)
	defer giveUp()
	return retry(trying, func() error {
		err := b.Gateway.Deploy(lasting, function)
		if err == nil {
			c.doubtful = true
			return nil
		}
		c.doubtful = c.doubtful || !refused(err)
		if status, found, _ := b.find(ctx, c.Name); found && b.Owns(status) {
			return nil
		} else if found {
			return &openfaas.APIError{Call: "deploying " + c.Name, Code: http.StatusConflict, Body: "someone else has taken the name, and their function was left alone"}
		}
		return err
	})
}

func labelled(labels map[string]string, pairs ...string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, labels)
	for pair := range slices.Chunk(pairs, 2) {
		all[pair[0]] = pair[1]
	}
	return all
}

func (b *Batch) status(ctx context.Context, name string) (openfaas.Status, error) {
	status, err := b.Gateway.Status(ctx, name, b.Namespace)
	if errors.Is(err, openfaas.ErrUnknownField) {
		err = nil
	}
	return status, err
}

func (b *Batch) find(ctx context.Context, name string) (status openfaas.Status, found bool, err error) {
	err = retry(ctx, func() (err error) {
		status, err = b.status(ctx, name)
		return err
	})
	if openfaas.CodeOf(err) == http.StatusNotFound {
		return status, false, nil
	}
	return status, err == nil, err
}

// Await waits until a copy's status is as wanted. What it is to do completes "did not".
func (b *Batch) Await(ctx context.Context, c *Copy, what string, holds func(openfaas.Status) bool) (openfaas.Status, error) {
	for deadline := time.Now().Add(startTimeout); ; {
		status, found, err := b.find(ctx, c.Name)
		switch {
		case err != nil:
			return status, err
		case found && !b.Owns(status):
			return status, fmt.Errorf("function %s is now someone else's, and was left alone", c.Name)
		case found && holds(status):
			return status, nil
		case time.Now().After(deadline):
			return status, fmt.Errorf("function %s did not %s in %v: check that the installation can pull its image, and has its secrets and room for it",
				c.Name, what, startTimeout)
		case !clock.Sleep(ctx, pause):
			return status, context.Cause(ctx)
		}
	}
}

// AwaitStarted waits until a copy has a ready replica.
func (b *Batch) AwaitStarted(ctx context.Context, c *Copy) (openfaas.Status, error) {
	return b.Await(ctx, c, "get a replica ready", func(s openfaas.Status) bool { return s.AvailableReplicas > 0 })
}

// AwaitCount waits until a count that was asked for shows, or has had time to. It returns the one that does.
func (b *Batch) AwaitCount(ctx context.Context, c *Copy, replicas int) (int, error) {
	deadline := time.Now().Add(readBack)
	status, err := b.Await(ctx, c, "answer", func(s openfaas.Status) bool { return s.Replicas == replicas || time.Now().After(deadline) })
	return status.Replicas, err
}

// AwaitSettled follows AwaitCount with a wait until just those replicas are ready.
func (b *Batch) AwaitSettled(ctx context.Context, c *Copy, replicas int) error {
	_, err := b.AwaitCount(ctx, c, replicas)
	if err == nil {
		_, err = b.Await(ctx, c, "get its replicas ready", func(s openfaas.Status) bool { return s.AvailableReplicas == s.Replicas })
	}
	return err
}

// Scale asks for a number of a copy's replicas.
func (b *Batch) Scale(ctx context.Context, c *Copy, replicas int) error {
	return retry(ctx, func() error { return b.Gateway.Scale(ctx, c.Name, b.Namespace, replicas) })
}
