package platform

// activity counts what keeps the platform from being quiet: requests and unsettled functions.
type activity struct {
	ongoing int
	changes uint64
	// becameQuiet is nil unless someone has asked for it, so that requests allocate nothing here.
	becameQuiet chan struct{}
}

var alreadyQuiet = func() chan struct{} {
	closed := make(chan struct{})
	close(closed)
	return closed
}()

// Activity says whether the experiment's clock may jump. The platform is quiet when no request is held
// or in flight, no replica is starting or draining, and every function has exactly its desired
// replicas ready. Changes grows with every request, scale and replica event. The channel is closed
// when the platform is next quiet, or already if it is.
func (p *Platform) Activity() (quiet bool, changes uint64, becameQuiet <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	a := &p.activity
	if a.ongoing == 0 {
		return true, a.changes, alreadyQuiet
	}
	if a.becameQuiet == nil {
		a.becameQuiet = make(chan struct{})
	}
	return false, a.changes, a.becameQuiet
}

// change records an event that began (1), ended (-1) or only continued (0) something.
func (a *activity) change(ongoing int) {
	a.changes++
	a.ongoing += ongoing
	if a.ongoing == 0 && a.becameQuiet != nil {
		close(a.becameQuiet)
		a.becameQuiet = nil
	}
}
