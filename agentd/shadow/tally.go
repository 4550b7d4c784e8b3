package shadow

// Tally is what one course of scaling cost, as far as a gateway's metrics can tell.
type Tally struct {
	ColdEvents     int64   `json:"cold_events"`
	ReplicaStarts  int64   `json:"replica_starts"`
	ReplicaSeconds float64 `json:"replica_seconds"`
	IdleGBSeconds  float64 `json:"idle_gb_seconds"`
}

// Comparison sets what a policy would have cost against what really happened, over the same calls.
type Comparison struct {
	// Seconds is how long they were watched with data. In a sum it is the longest.
	Seconds  int64 `json:"seconds"`
	Requests int64 `json:"requests"`
	Actual   Tally `json:"actual"`
	Policy   Tally `json:"policy"`
}

// Add sums another function's comparison into c.
func (c *Comparison) Add(other Comparison) {
	c.Seconds, c.Requests = max(c.Seconds, other.Seconds), c.Requests+other.Requests
	c.Actual.add(other.Actual)
	c.Policy.add(other.Policy)
}

func (t *Tally) add(other Tally) {
	t.ColdEvents += other.ColdEvents
	t.ReplicaStarts += other.ReplicaStarts
	t.ReplicaSeconds += other.ReplicaSeconds
	t.IdleGBSeconds += other.IdleGBSeconds
}
