package platform

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/internal/openfaas"
)

const maxFunctions = 10_000

var errClosing = refuse(http.StatusServiceUnavailable, "the platform is closing")

// exclusively runs change once no other deploy, update or removal of the name is under way. It passes
// the function of that name, or nil, and a context that also ends when the platform closes.
func (p *Platform) exclusively(ctx context.Context, name string, change func(context.Context, *function) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.open, cancel)()

	p.mu.Lock()
	for earlier := p.claimed[name]; earlier != nil; earlier = p.claimed[name] {
		p.mu.Unlock()
		select {
		case <-earlier:
		case <-ctx.Done():
			return errClosing // Or else the client has gone, and reads no answer.
		}
		p.mu.Lock()
	}
	if p.open.Err() != nil {
		p.mu.Unlock()
		return errClosing
	}
	done, f := make(chan struct{}), p.functions[name]
	p.claimed[name] = done
	p.mu.Unlock()

	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.claimed, name)
		close(done)
	}()
	return change(ctx, f)
}

func (p *Platform) newRevision(d openfaas.Deployment) (*revision, error) {
	if err := errors.Join(d.Validate(), checkNamespace(d.Namespace)); err != nil {
		return nil, invalid(err)
	}
	d.Namespace = openfaas.DefaultNamespace
	// Validate has checked both.
	scaling, _ := d.PlatformScaling()
	limits, _ := d.Limits.Parse()

	env := map[string]string{}
	maps.Copy(env, d.EnvVars)
	if d.EnvProcess != "" {
		env["fprocess"] = d.EnvProcess
	}
	secrets, err := p.secretsNamed(d.Secrets)
	if err != nil {
		return nil, err
	}
	return &revision{settings: d.Settings, scaling: scaling, spec: runtimes.Spec{
		Name: d.Service, Image: d.Image, Env: env, Secrets: secrets, Limits: limits, ReadOnlyRoot: d.ReadOnlyRootFilesystem,
	}}, nil
}

func (p *Platform) deploy(ctx context.Context, first *revision) error {
	name := first.spec.Name
	return p.exclusively(ctx, name, func(ctx context.Context, existing *function) error {
		if existing != nil {
			return refuse(http.StatusConflict, "function %q is already deployed: update it with PUT", name)
		}
		p.mu.Lock()
		full := len(p.functions) >= maxFunctions
		p.mu.Unlock()
		if full {
			return refuse(http.StatusBadRequest, "the platform already has its limit of %d functions", maxFunctions)
		}
		f := &function{platform: p, name: name, revision: first}
		running, err := p.config.Runtime.Deploy(ctx, first.spec, f)
		if err != nil {
			return invalid(err)
		}
		p.config.Log.Info("deployed", "function", name, "image", first.spec.Image)

		p.mu.Lock()
		defer p.mu.Unlock()
		f.running, f.createdAt, f.tally = running, p.config.Now(), p.metrics.add(name)
		p.functions[name] = f
		if !p.config.DeployAtZero {
			f.scale(first.scaling.Min)
		}
		return nil
	})
}

func (p *Platform) update(ctx context.Context, next *revision) error {
	return p.exclusively(ctx, next.spec.Name, func(ctx context.Context, f *function) error {
		if f == nil {
			return noSuchFunction(next.spec.Name)
		}
		// Any slow pull happens here, so that replicas which start meanwhile count as the old revision's.
		if err := p.config.Runtime.Check(ctx, next.spec); err != nil {
			return invalid(err)
		}
		p.mu.Lock()
		previous := f.revision
		f.revision = next
		f.changed()
		p.mu.Unlock()

		err := f.running.Update(ctx, next.spec)

		p.mu.Lock()
		defer p.mu.Unlock()
		if err != nil {
			f.revision = previous
		} else if next.spec.Limits != previous.spec.Limits {
			p.config.Observer.Limits(f.name, next.spec.Limits)
		}
		for _, r := range f.replicas {
			if err != nil && r.revision == next {
				// It started meanwhile, from the spec that the runtime has kept.
				r.resize(previous.spec.Limits)
			}
			if r.revision == next || f.revision.spec.SameButForLimits(r.revision.spec) {
				r.revision = f.revision
			}
		}
		if least := f.revision.scaling.Min; least != previous.scaling.Min && f.desired > 0 {
			f.scale(max(f.desired, least))
		}
		f.changed()
		if err != nil {
			return invalid(err)
		}
		return nil
	})
}

// remove returns when the function's replicas are gone. Their requests' time-outs bound that.
func (p *Platform) remove(f *function) error {
	p.mu.Lock()
	delete(p.functions, f.name)
	f.removed = true
	f.refuseHeld(f.wasRemoved())
	f.scale(0)
	p.metrics.remove(f.tally)
	p.mu.Unlock()
	return f.running.Remove(p.patience)
}

// removeAll follows the start of closing, after which nothing more is claimed.
func (p *Platform) removeAll() error {
	p.mu.Lock()
	underWay := slices.Collect(maps.Values(p.claimed))
	p.mu.Unlock()
	for _, done := range underWay {
		<-done
	}

	p.mu.Lock()
	functions := slices.Collect(maps.Values(p.functions))
	p.mu.Unlock()
	problems := make([]error, len(functions))
	var removals sync.WaitGroup
	for i, f := range functions {
		removals.Go(func() { problems[i] = p.remove(f) })
	}
	removals.Wait()
	return errors.Join(problems...)
}
