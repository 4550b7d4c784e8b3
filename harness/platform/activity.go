package platform

// activity counts what keeps the platform from being quiet: requests and unsettled functions.
type activity struct {
	ongoing int
	changes uint64
}

// Activity says whether the experiment's clock may jump. The platform is quiet when no request is held
// or in flight, no replica is starting or draining, and every function has exactly its desired
// replicas ready. Changes grows with every request, scale and replica event.
func (p *Platform) Activity() (quiet bool, changes uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.activity.ongoing == 0, p.activity.changes
}

// change records an event that began (1), ended (-1) or only continued (0) something.
func (a *activity) change(ongoing int) {
	a.changes++
	a.ongoing += ongoing
}
