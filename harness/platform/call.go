package platform

import (
	"context"
	"errors"
	"net/http"
	"time"
)

const (
	// statusClientGone is the conventional code for a request whose client left. Only the metrics show it.
	statusClientGone = 499
	// lastWords is how long past its deadline a client has to take the answer.
	lastWords = 5 * time.Second
	// deathGrace is how long after a replica has gone an answer that it had sent may still be on its way.
	deathGrace = time.Second
)

var (
	errClientGone  = refuse(statusClientGone, "the client gave up")
	errReplicaGone = errors.New("its replica has gone")
)

// call is one request's way through the gateway. Only its handler's goroutine uses it, except that the
// function decides a held ticket.
type call struct {
	platform *Platform
	function *function
	id, path string
	client   context.Context
	control  *http.ResponseController
	// body is nil if the request has none.
	body *requestBody
	// cancel abandons the exchange with the replica.
	cancel context.CancelFunc

	ticket    ticket
	coldEvent int
	coldWait  time.Duration
	// These limit the hold and then the run, in real time.
	holdDeadline, runDeadline time.Time
	runTimer                  *time.Timer

	connection        *connection
	code              int
	counted, finished bool
}

// begin reports whether the function exists. If it does, finish must follow.
func (c *call) begin(name string) bool {
	p := c.platform
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.function = p.functions[name]; c.function == nil {
		return false
	}
	p.activity.change(1)
	return true
}

// send passes the request to a replica. It tries another only if nothing has been sent to the first.
func (c *call) send(request *http.Request) (*http.Response, error) {
	for {
		c.platform.mu.Lock()
		c.function.admit(&c.ticket)
		c.platform.mu.Unlock()
		if c.ticket.decided != nil {
			c.hold(request)
		}
		if c.ticket.coldEvent > 0 {
			c.coldEvent = c.ticket.coldEvent
			c.coldWait += c.ticket.decidedAt.Sub(c.ticket.heldAt)
		}
		if !errors.Is(c.ticket.err, errClientGone) {
			c.countStart()
		}
		if c.ticket.err != nil {
			return nil, c.ticket.err
		}

		c.startDeadline()
		connections := c.ticket.replica.connections
		connection, err := connections.get(request.Context())
		if wasRefused(err) {
			c.leaveRefusingReplica()
			continue
		}
		if err != nil {
			return nil, err
		}
		c.connection = connection
		request.URL.Host = connections.address
		request.Header[headerStartTime] = []string{c.startTime()}
		return c.exchange(request)
	}
}

// exchange does not wait out the time limit for a replica that has gone. A container's network may be
// taken away before it has reset its connections.
func (c *call) exchange(request *http.Request) (*http.Response, error) {
	answered, life, cancel := make(chan struct{}), c.ticket.replica.life, c.cancel
	defer close(answered)
	defer context.AfterFunc(life, func() {
		select {
		case <-answered:
		case <-time.After(deathGrace):
			cancel()
		}
	})()
	answer, err := c.connection.RoundTrip(request)
	if err != nil && life.Err() != nil {
		err = errReplicaGone
	}
	return answer, err
}

// hold returns once the ticket is decided.
func (c *call) hold(request *http.Request) {
	p := c.platform
	if c.holdDeadline.IsZero() {
		c.holdDeadline = time.Now().Add(p.config.Timeout)
		if request.Body != nil {
			request.Body = newReadAhead(request.Context(), request.Body)
		}
	}
	var err error
	select {
	case <-c.ticket.decided:
		return
	case <-c.client.Done():
		err = errClientGone
	case <-time.After(time.Until(c.holdDeadline)):
		err = refuse(http.StatusServiceUnavailable, "no replica of function %s became ready within %v", c.function.name, p.config.Timeout)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	c.function.withdraw(&c.ticket, err)
}

func (c *call) countStart() {
	if !c.counted {
		c.counted = true
		c.platform.metrics.record(count{at: c.ticket.decidedAt, tally: c.function.tally})
	}
}

func (c *call) startDeadline() {
	timeout := c.platform.config.Timeout
	c.runDeadline = time.Now().Add(timeout)
	c.runTimer = time.AfterFunc(timeout, c.cancel)
	c.limitClient(c.runDeadline, c.runDeadline.Add(lastWords))
}

// limitClient keeps a client that stops sending or reading from holding a replica for ever.
// Deadlines can be refused only by a closed connection, which needs none.
func (c *call) limitClient(read, write time.Time) {
	if c.body != nil && !c.body.complete.Load() {
		_ = c.control.SetReadDeadline(read)
	}
	_ = c.control.SetWriteDeadline(write)
}

func (c *call) leaveRefusingReplica() {
	c.runTimer.Stop()
	c.runDeadline = time.Time{}
	c.limitClient(time.Time{}, time.Time{})

	p, r := c.platform, c.ticket.replica
	p.mu.Lock()
	defer p.mu.Unlock()
	r.endRequest(p.config.Now())
	r.pause()
}

// explain turns a failure into the refusal that reports it.
func (c *call) explain(err error) error {
	switch {
	case c.ticket.err != nil:
		return c.ticket.err
	case !c.runDeadline.IsZero() && !time.Now().Before(c.runDeadline):
		return refuse(http.StatusGatewayTimeout, "function %s did not finish within %v", c.function.name, c.platform.config.Timeout)
	case c.client.Err() != nil:
		return errClientGone
	}
	return refuse(http.StatusBadGateway, "the request to function %s failed: %v", c.function.name, err)
}

// finish frees whatever the call has, and counts its end. Only the first use has any effect.
func (c *call) finish() {
	if c.finished {
		return
	}
	c.finished = true
	if c.runTimer != nil {
		c.runTimer.Stop()
	}
	if c.connection != nil {
		c.ticket.replica.connections.put(c.connection)
	}

	p := c.platform
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.config.Now()
	if c.ticket.replica != nil {
		c.ticket.replica.endRequest(now)
	}
	if c.counted {
		p.metrics.record(count{at: now, tally: c.function.tally, code: c.code, took: now.Sub(c.ticket.decidedAt)})
	}
	p.activity.change(-1)
}
