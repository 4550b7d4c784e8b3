package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/thaw/thaw/internal/clock"
	"github.com/thaw/thaw/internal/openfaas"
)

// prober tries things on one function.
type prober struct {
	Probe
	batch *Batch
	copy  *Copy
	// meter is nil unless the metrics are being checked.
	meter *meter
	// succeeded counts the calls of the load that got 2xx, and alerting those that got 200, which alone fire an alert.
	succeeded, alerting int
}

func (v *Visit) withProber(ctx context.Context, p Probe, function openfaas.Deployment, try func(*prober) error) (err error) {
	r := &prober{Probe: p, batch: v.NewBatch()}
	defer func() { err = errors.Join(err, r.batch.Close(ctx)) }()
	if r.copy, err = r.batch.Deploy(ctx, function); err != nil {
		return err
	}
	if _, err = r.batch.AwaitStarted(ctx, r.copy); err != nil {
		return err
	}
	// A replica that is reported ready may not be routed to for a moment.
	trying, giveUp := context.WithTimeout(ctx, readBack)
	defer giveUp()
	err = retry(trying, func() error {
		_, err := r.call(ctx)
		return err
	})
	if err != nil {
		return fmt.Errorf("a call to %s failed: %w", r.copy.Name, err)
	}
	return try(r)
}

// call goes through the transport alone, which follows no redirect and adds no credentials.
func (r *prober) call(ctx context.Context) (code int, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	address := r.batch.URL + "/function/" + r.copy.Route + r.Request.Path
	request, err := http.NewRequestWithContext(ctx, r.Request.Method, address, bytes.NewReader(r.Request.Body))
	if err != nil {
		return 0, errors.New("the request's method or path is not valid")
	}
	for name, value := range r.Request.Header {
		request.Header.Set(name, value)
	}
	response, err := r.batch.Invoker.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if _, err = io.Copy(io.Discard, response.Body); err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("it got %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return response.StatusCode, err
}

// set asks for a count and returns the one that results. A refusal is an answer, and no error.
func (r *prober) set(ctx context.Context, replicas int) (int, error) {
	if err := r.batch.Scale(ctx, r.copy, replicas); err != nil && openfaas.CodeOf(err) != http.StatusBadRequest {
		return 0, err
	}
	return r.batch.AwaitCount(ctx, r.copy, replicas)
}

// watchCount sets a count, sends light load, and sees whether the count stays.
func (r *prober) watchCount(ctx context.Context) (Trial, error) {
	asked := probeReplicas
	if r.batch.Provider.Faasd() {
		asked = 1
	}
	if err := r.batch.Scale(ctx, r.copy, asked); err != nil {
		return Trial{}, err
	}
	began, stop := time.Now(), r.sendLoad(ctx)
	shown := false
	status, err := r.batch.Await(ctx, r.copy, "answer", func(s openfaas.Status) bool {
		if r.meter != nil {
			r.meter.read(ctx)
		}
		// Until the request shows, the count is still the one that the function was deployed with.
		shown = shown || s.Replicas != 1 || time.Since(began) > min(readBack, r.Time)
		return time.Since(began) > r.Time || (shown && s.Replicas != asked)
	})
	watched := time.Since(began)
	sent := stop()
	load := fmt.Sprintf("%v at %d requests a second", max(watched.Round(time.Second), time.Second), ProbeRate)
	switch {
	case err != nil:
		return Trial{}, err
	case status.Replicas != asked:
		return Trial{Found, fmt.Sprintf("a count of %d became %d within %s", asked, status.Replicas, load)}, nil
	case r.batch.Provider.Community() && 4*r.alerting < 3*sent:
		return Trial{Unknown, fmt.Sprintf("only %d of %d calls got 200, which may be too few to fire the alert", r.alerting, sent)}, nil
	}
	return Trial{None, fmt.Sprintf("a count of %d stayed for %s", asked, load)}, nil
}

// sendLoad calls at ProbeRate, with a bounded number in flight, until stop, which waits for the answers.
func (r *prober) sendLoad(ctx context.Context) (stop func() (due int)) {
	var (
		calls    sync.WaitGroup
		mu       sync.Mutex
		due      int
		inFlight = make(chan struct{}, 5*ProbeRate)
	)
	one := func() {
		code, err := r.call(ctx)
		<-inFlight
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			r.succeeded++
		}
		if code == http.StatusOK {
			r.alerting++
		}
	}
	sending, cancel := context.WithCancel(ctx)
	calls.Go(func() {
		for more := true; more; more = clock.Sleep(sending, time.Second/ProbeRate) {
			if due++; len(inFlight) < cap(inFlight) {
				inFlight <- struct{}{}
				calls.Go(one)
			}
		}
	})
	return func() int {
		cancel()
		calls.Wait()
		return due
	}
}

func (r *prober) tryLimits(ctx context.Context, found *Findings) (err error) {
	// Under another writer, what is read back may be its doing.
	if found.HandedOver.Writer == Found || (found.Ordinary.Writer == Found && !Commercial(r.batch.Provider)) {
		return nil
	}
	if r.Cap {
		if found.Granted, err = r.set(ctx, pastTheCap); err != nil {
			return err
		}
		if found.Granted < min(pastTheCap, found.Allowed.Most) {
			found.Allowed.Most = max(found.Granted, 1)
		}
	}
	if found.Allowed.Least > 0 && !r.Cap {
		return nil
	}
	granted, err := r.set(ctx, 0)
	if err != nil {
		return err
	} else if granted > 0 {
		found.Allowed.Least, found.Narrowed = 1, fmt.Sprintf("asking for 0 replicas left %d", granted)
		return nil
	}
	if err = r.batch.AwaitSettled(ctx, r.copy, 0); err != nil {
		return err
	}
	// A gateway remembers for a moment that a function had a replica.
	clock.Sleep(ctx, 2*pause)
	began := time.Now()
	if _, err := r.call(ctx); err != nil {
		found.Allowed.Least, found.Stranded = 1, true
		found.Narrowed = fmt.Sprintf("a call did not wake a function from zero (%v), so the gateway's scale_from_zero may be off", err)
	} else {
		found.Wake = time.Since(began)
	}
	return ctx.Err()
}
