package loop

import (
	"context"
	"errors"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/demand"
	"github.com/thaw/thaw/internal/openfaas"
)

// The edition is asked for again so often, since an installation may be upgraded, and sooner after a failure.
const editionEvery, editionRetry policy.Seconds = 60 * 60, 60

// lister lists one namespace.
type lister struct {
	namespace string
	retry
	// functions is this tick's listing, if err is nil.
	functions []openfaas.Status
}

func newListers(namespaces []string) []lister {
	listers := make([]lister, max(len(namespaces), 1))
	for i, namespace := range namespaces {
		listers[i].namespace = namespace
	}
	return listers
}

// sight is what a tick could read, beside the listers' functions.
type sight struct {
	// provider is nil unless it was asked for.
	provider *openfaas.Provider
	sample   demand.Sample
	measured bool
	err      error
}

// look lists before it reads the metrics, so that a request which a newly ready replica took is already counted.
func (l *Loop) look(ctx context.Context, now policy.Time) (seen sight) {
	reached, functions := false, 0
	for i := range l.listers {
		lister := &l.listers[i]
		err := lister.try(now, func() (err error) {
			lister.functions, err = l.Gateway.List(ctx, lister.namespace)
			if _, partly := errors.AsType[*openfaas.UnreadableError](err); partly {
				l.sayOnce("functions whose status cannot be read are left alone", "error", err)
				return nil
			}
			return err
		})
		if seen.err = errors.Join(seen.err, err); err == nil {
			reached, functions = true, functions+len(lister.functions)
		}
	}
	if !reached {
		// The counters keep what is not read now.
		return seen
	}
	err := l.metrics.try(now, func() (err error) {
		seen.sample, err = l.Demand.Read(ctx, int64(now))
		return err
	})
	if seen.measured = err == nil; functions > 0 {
		seen.err = errors.Join(seen.err, err)
	} else {
		// A gateway with no functions may have no metrics, and the first one's must be read at once.
		l.metrics = retry{}
	}
	if now >= l.editionAt {
		l.editionAt = now + editionRetry
		// Without it, the edition's limits are found by reading counts back.
		if provider, err := l.Gateway.Provider(ctx); err == nil {
			seen.provider, l.editionAt = &provider, now+editionEvery
		}
	}
	return seen
}
