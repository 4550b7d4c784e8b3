package sim

// balancer finds the least busy ready replica in constant time.
type balancer struct {
	// byLoad holds the ready replicas by their number of requests. None has fewer than lightest.
	byLoad   [][]*replica
	lightest int
	count    int
}

func (b *balancer) add(r *replica) {
	if r.inFlight == len(b.byLoad) {
		b.byLoad = append(b.byLoad, nil)
	}
	r.place = len(b.byLoad[r.inFlight])
	b.byLoad[r.inFlight] = append(b.byLoad[r.inFlight], r)
	b.lightest = min(b.lightest, r.inFlight)
	b.count++
}

func (b *balancer) remove(r *replica) {
	peers := b.byLoad[r.inFlight]
	last := peers[len(peers)-1]
	peers[r.place], last.place = last, r.place
	b.byLoad[r.inFlight] = peers[:len(peers)-1]
	b.count--
}

// load changes a ready replica's number of requests by one.
func (b *balancer) load(r *replica, change int) {
	b.remove(r)
	r.inFlight += change
	b.add(r)
}

// leastBusy is nil if no replica is ready.
func (b *balancer) leastBusy() *replica {
	if b.count == 0 {
		return nil
	}
	for len(b.byLoad[b.lightest]) == 0 {
		b.lightest++
	}
	return b.byLoad[b.lightest][0]
}
