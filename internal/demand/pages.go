package demand

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"
)

// patience is how long a tick waits for one replica when it has another's answer.
const patience = 500 * time.Millisecond

var errSlow = errors.New("it is slow to answer")

// Pages reads the metrics pages of a gateway's replicas, which need no credentials.
type Pages struct {
	hosts []*host
	pages []*page
	fleet fleet

	roots    *x509.CertPool
	resolve  resolver
	patience time.Duration
	// bell rings when an errand ends.
	bell chan struct{}
}

// NewPage returns a reader of the page at address. With no path it reads /metrics.
func NewPage(address string) (*Pages, error) { return NewPages([]string{address}, nil) }

// NewPages returns a reader that sums several pages, each at every address of its host. Nil roots are the system's.
func NewPages(addresses []string, roots *x509.CertPool) (*Pages, error) {
	if len(addresses) == 0 {
		return nil, errors.New("want at least one URL of metrics")
	}
	p := &Pages{roots: roots, resolve: net.DefaultResolver.LookupNetIP, patience: patience, bell: make(chan struct{}, 1)}
	for _, address := range addresses {
		h, err := newHost(address)
		if err != nil {
			return nil, err
		}
		p.hosts = append(p.hosts, h)
	}
	return p, nil
}

// Read implements Source.
func (p *Pages) Read(ctx context.Context, now int64) (Sample, error) {
	if err := p.lookUp(ctx, now); err != nil {
		return Sample{}, err
	}
	p.followHosts()
	if err := p.fetch(ctx, now); err != nil {
		return Sample{}, err
	}
	var unknown []error
	for _, h := range p.hosts {
		if h.problem != nil {
			unknown = append(unknown, fmt.Errorf("%s: %w", display(h.url), h.problem))
			p.fleet.doubt("%s: %v", display(h.url), h.problem)
		}
	}
	if len(p.pages) == 0 {
		p.fleet.doubts = nil
		return Sample{}, errors.Join(unknown...)
	}
	sample, err := p.fleet.sample(now)
	if len(unknown) > 0 && errors.Is(err, ErrNoFunction) {
		err = errors.Join(unknown...)
	}
	return sample, err
}

// lookUp renews the hosts' addresses now and then, and at once if a page has failed.
func (p *Pages) lookUp(ctx context.Context, now int64) error {
	failing := slices.ContainsFunc(p.pages, func(page *page) bool { return page.problem != nil })
	var awaited []*host
	for _, h := range p.hosts {
		if !h.fixed && h.lookingUp == nil && (now >= h.dueAt || failing || h.problem != nil) {
			h.dueAt, h.lookingUp = now+lookUpEvery, send(ctx, p.bell, func(ctx context.Context) lookUp { return h.lookUp(ctx, p.resolve) })
			if h.problem == nil || len(p.pages) == 0 {
				awaited = append(awaited, h)
			}
		}
	}
	err := p.wait(ctx, func(patient bool) bool {
		return (patient || len(p.pages) == 0) && slices.ContainsFunc(awaited, func(h *host) bool { return !h.lookingUp.finished() })
	})
	for _, h := range p.hosts {
		if h.lookingUp != nil && h.lookingUp.finished() {
			if h.problem = h.lookingUp.result.err; h.problem == nil {
				h.places = h.lookingUp.result.places
			}
			h.lookingUp = nil
		}
	}
	return err
}

// followHosts keeps one page for each address that any host has.
func (p *Pages) followHosts() {
	var kept []*page
	for _, h := range p.hosts {
		for _, at := range h.places {
			key := h.key(at)
			same := func(page *page) bool { return page.instance == key }
			if slices.ContainsFunc(kept, same) {
				continue
			}
			if i := slices.IndexFunc(p.pages, same); i >= 0 {
				kept = append(kept, p.pages[i])
				continue
			}
			added := newPage(h.url, at.dial, p.roots)
			added.instance, kept = key, append(kept, added)
			p.fleet.add(&added.endpoint)
		}
	}
	for _, page := range p.pages {
		if !slices.Contains(kept, page) {
			p.fleet.remove(&page.endpoint)
			page.transport.CloseIdleConnections()
		}
	}
	p.pages = kept
}

// fetch reads every page at once. One that is slow is collected by a later tick.
func (p *Pages) fetch(ctx context.Context, now int64) error {
	p.collect()
	for _, page := range p.pages {
		if page.fetching == nil {
			page.fetching = send(ctx, p.bell, func(ctx context.Context) error { return page.fetch(ctx, now) })
		}
	}
	err := p.wait(ctx, func(patient bool) bool {
		var answered, pending, expected bool
		for _, page := range p.pages {
			if page.fetching.finished() {
				answered = answered || page.fetching.result == nil
			} else {
				pending, expected = true, expected || !page.slow
			}
		}
		return pending && !answered || expected && patient
	})
	if err != nil {
		for _, page := range p.pages {
			page.fetching.cancel()
			<-page.fetching.done
			page.fetching = nil
		}
		return err
	}
	p.collect()
	return nil
}

// collect takes the snapshots that have come. Failures go first, so that a twin can take over at once.
func (p *Pages) collect() {
	var fresh []*page
	for _, page := range p.pages {
		switch {
		case page.fetching == nil:
		case page.fetching.finished():
			page.problem, page.slow, page.fetching = page.fetching.result, page.fetching.took > p.patience, nil
			if page.problem == nil {
				fresh = append(fresh, page)
			}
		case page.problem == nil:
			page.problem = errSlow
			fallthrough
		default:
			page.slow = true
		}
	}
	for _, page := range fresh {
		p.fleet.take(&page.endpoint, &page.snapshot)
	}
}

// wait lasts while there is reason to, which it asks whenever an errand ends and when patience runs out.
func (p *Pages) wait(ctx context.Context, reason func(patient bool) bool) error {
	timer := time.NewTimer(p.patience)
	defer timer.Stop()
	for patient := true; reason(patient); {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-timer.C:
			patient = false
		case <-p.bell:
		}
	}
	return ctx.Err()
}
