package loop

import (
	"errors"
	"time"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/openfaas"
)

const (
	// The waits after failures double from a second up to these.
	// The longer is for a part whose failure leaves the rest able to go on.
	longestWait, longestPartWait policy.Seconds = 10, 60
	// longestAskedWait is the most of a Retry-After that is obeyed.
	longestAskedWait policy.Seconds = 5 * 60
)

// backoff is a wait that doubles.
type backoff struct {
	wait    policy.Seconds
	retryAt policy.Time
}

func (b *backoff) lengthen(now policy.Time, least, most policy.Seconds) {
	b.wait = min(max(2*b.wait, least), most)
	b.retryAt = now + b.wait
}

func (b *backoff) failed(now policy.Time, most policy.Seconds, err error) {
	b.lengthen(now, 1, most)
	if answer, ok := errors.AsType[*openfaas.APIError](err); ok {
		b.retryAt = max(b.retryAt, now+min(policy.SecondsIn(answer.RetryAfter), longestAskedWait))
	}
}

// retry is a reading that is left out for a while after it has failed.
type retry struct {
	backoff
	err error
}

// try returns the last failure until it is time to read again.
func (r *retry) try(now policy.Time, longest policy.Seconds, read func() error) error {
	if now < r.retryAt {
		return r.err
	}
	began := time.Now()
	if r.err = read(); r.err == nil {
		r.backoff = backoff{}
	} else {
		r.failed(now+policy.Seconds(time.Since(began).Seconds()), longest, r.err)
	}
	return r.err
}
