package policy

import (
	"math"
	"time"
)

// Time is a tick: whole seconds since the Unix epoch.
type Time int64

// Seconds is a difference between ticks.
type Seconds = Time

// Never is later than any tick.
const Never Time = math.MaxInt64

// TickOf is the last tick at or before t.
func TickOf(t time.Time) Time { return Time(t.Unix()) }

// SecondsIn rounds a duration up to whole ticks.
func SecondsIn(d time.Duration) Seconds { return Seconds(math.Ceil(d.Seconds())) }

// Instant is the tick as a time. It is not defined for Never.
func (t Time) Instant() time.Time { return time.Unix(int64(t), 0).UTC() }

// Duration is a count of Seconds as a duration.
func (t Time) Duration() time.Duration { return time.Duration(t) * time.Second }

// Truncate is the last multiple of period at or before t.
func (t Time) Truncate(period Seconds) Time { return t - t%period }

// After is the first multiple of period later than t.
func (t Time) After(period Seconds) Time { return t.Truncate(period) + period }
