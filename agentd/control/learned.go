package control

import "github.com/thaw/thaw/agentd/policy"

// Learned is what outlasts a controller.
type Learned struct {
	// Scaler is empty unless the scaler is Stateful.
	Scaler []byte `json:"scaler,omitempty"`
	// PeakMemory is the most that one replica may have used, in bytes, if the scaler resizes.
	PeakMemory int64 `json:"peak_memory,omitempty"`
}

// Learned returns a copy of what is known so far.
func (c *Controller) Learned() (learned Learned, err error) {
	if c.sizing != nil {
		learned.PeakMemory = c.sizing.peak
	}
	if scaler, ok := c.scaler.(policy.Stateful); ok {
		learned.Scaler, err = scaler.MarshalBinary()
	}
	return learned, err
}

// Restore gives a controller that has not stepped what an earlier one learned.
func (c *Controller) Restore(learned Learned) error {
	c.restored = true
	if c.sizing != nil {
		c.sizing.peak = learned.PeakMemory
	}
	if scaler, ok := c.scaler.(policy.Stateful); ok && len(learned.Scaler) > 0 {
		return scaler.UnmarshalBinary(learned.Scaler)
	}
	return nil
}

// inherit carries on from the function's last controller, since new settings do not make its past untrue.
func (c *Controller) inherit(last *Controller) {
	if learned, err := last.Learned(); err == nil {
		_ = c.Restore(learned) // A scaler that refuses its own policy's state learns afresh.
	}
	c.restored = true
	c.desired, c.ready, c.inFlight, c.holdUntil = last.desired, last.ready, last.inFlight, last.holdUntil
	if c.sizing != nil && last.sizing != nil && c.function.Limits.MemoryBytes == last.function.Limits.MemoryBytes {
		c.sizing.highest = last.sizing.highest
	}
}
