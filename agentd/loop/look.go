package loop

import (
	"context"
	"errors"
	"slices"
	"sync"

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
	functions  []openfaas.Status
	unreadable *openfaas.UnreadableError
}

func newListers(namespaces []string) (listers []lister) {
	for _, namespace := range openfaas.OrDefault(namespaces) {
		listers = append(listers, lister{namespace: namespace})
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
	// Nothing slow may come between the metrics and the orders.
	if now >= l.editionAt && slices.ContainsFunc(l.listers, func(from lister) bool { return now >= from.retryAt }) {
		l.editionAt = now + editionRetry
		// Without it, the edition's limits are found by reading counts back.
		if provider, err := l.Gateway.Provider(ctx); err == nil {
			seen.provider, l.editionAt = &provider, now+editionEvery
		}
	}
	l.listAll(ctx, now)
	reached, functions := false, 0
	for i := range l.listers {
		lister := &l.listers[i]
		if seen.err = errors.Join(seen.err, lister.err); lister.err == nil {
			reached, functions = true, functions+len(lister.functions)
		}
		if lister.unreadable != nil {
			l.sayOnce("functions whose status cannot be read are left alone", "error", lister.unreadable)
		}
	}
	if !reached {
		// The counters keep what is not read now. The gateway may come back as another edition.
		l.editionAt = now
		return seen
	}
	err := l.metrics.try(now, longestWait, func() (err error) {
		seen.sample, err = l.Demand.Read(ctx, int64(now))
		return err
	})
	if seen.measured = err == nil; functions > 0 {
		seen.err = errors.Join(seen.err, err)
	} else {
		// A gateway with no functions may have no metrics, and the first one's must be read at once.
		l.metrics = retry{}
	}
	return seen
}

// listAll asks for the namespaces together, so that those which hang cost one time-out between them.
func (l *Loop) listAll(ctx context.Context, now policy.Time) {
	longest := longestWait
	if slices.ContainsFunc(l.listers, func(from lister) bool { return from.err == nil }) {
		longest = longestPartWait
	}
	var listings sync.WaitGroup
	for i := range l.listers {
		from := &l.listers[i]
		listings.Go(func() {
			_ = from.try(now, longest, func() (err error) { // It stays in from.err.
				from.functions, err = l.Gateway.List(ctx, from.namespace)
				if from.unreadable, _ = errors.AsType[*openfaas.UnreadableError](err); from.unreadable != nil {
					err = nil
				}
				return err
			})
		})
	}
	listings.Wait()
}
