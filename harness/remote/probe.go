package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/thaw/thaw/harness/workload"
	"github.com/thaw/thaw/internal/openfaas"
)

const (
	// ProbeTime outlasts the 45 s that Community Edition's first step may take, and two of Standard's 30 s windows.
	ProbeTime = 75 * time.Second
	// ProbeRate is twice the requests a second at which Community Edition's alert fires, and a fifth of Standard's target.
	ProbeRate = 10
	// probeReplicas is a count that Community Edition's autoscaler raises under that load, and Standard's lowers.
	probeReplicas = 2
	// pastTheCap is one more than Community Edition allows.
	pastTheCap  = 6
	callTimeout = 2 * time.Minute
)

// Probe says what to try. Each trial deploys a function of its own, and removes it before the next.
type Probe struct {
	// Function's scaling labels are ignored.
	Function openfaas.Deployment
	Request  workload.Request
	// Time is how long a replica count is watched under load.
	Time time.Duration
	// Platform tries a function with ordinary labels, and Policy one that has been handed over.
	Platform, Policy bool
	// Cap asks for a moment for more replicas than Community Edition allows.
	Cap bool
}

// Findings are what a probe saw.
type Findings struct {
	// Allowed is the edition's range, less what was found not to work, which Narrowed explains.
	Allowed  openfaas.Range
	Narrowed string
	// Wake is how long a call took that found no replica. It is zero unless one was tried and succeeded.
	Wake time.Duration
	// Granted is what came of asking for six replicas. It is zero unless that was tried.
	Granted int
	// Ordinary and HandedOver say whether something else set the count of such a function.
	Ordinary, HandedOver Trial
	// Metrics is nil if none were named, or no policy is to run.
	Metrics *Coverage
}

// Trial is whether something else writes a function's replica count.
type Trial struct {
	Writer   Writer
	Evidence string
}

// Writer is empty if it was not looked for.
type Writer string

// A writer is Unknown if the load that would have provoked it did not get through.
const (
	Found   Writer = "on"
	None    Writer = "off"
	Unknown Writer = "unknown"
)

// Trials is how many times the probe will watch a count.
func (v *Visit) Trials(p Probe) int {
	if p.Platform && p.Policy && Commercial(v.Provider) {
		return 2
	}
	return 1
}

// Probe finds out by trial what the installation does.
func (v *Visit) Probe(ctx context.Context, p Probe) (Findings, error) {
	found := Findings{Allowed: v.Provider.Range()}
	p.Function.Labels = maps.Clone(p.Function.Labels)
	maps.DeleteFunc(p.Function.Labels, func(key, _ string) bool { return strings.HasPrefix(key, openfaas.ScaleLabelPrefix) })
	p.Function.Service = "probe"
	ordinary, handedOver := p.Function, v.ForPolicy(p.Function, openfaas.Scaling{Min: 1, Max: pastTheCap})

	first, outcome := ordinary, &found.Ordinary
	if p.Policy && Commercial(v.Provider) {
		first, outcome = handedOver, &found.HandedOver
	}
	err := v.withProber(ctx, p, first, func(r *prober) (err error) {
		if p.Policy && v.NewDemand != nil {
			r.meter = newMeter(ctx, v.NewDemand(), r.copy.Series)
		}
		if *outcome, err = r.watchCount(ctx); err != nil {
			return err
		}
		if r.meter != nil {
			found.Metrics = r.meter.settle(ctx, r.served)
		}
		return r.tryLimits(ctx, &found)
	})
	if !Commercial(v.Provider) {
		found.HandedOver = found.Ordinary
	}
	if err == nil && v.Trials(p) > 1 {
		err = v.withProber(ctx, p, ordinary, func(r *prober) (err error) {
			found.Ordinary, err = r.watchCount(ctx)
			return err
		})
	}
	return found, err
}

// prober tries things on one function.
type prober struct {
	Probe
	batch *Batch
	copy  *Copy
	// meter is nil unless the metrics are being checked.
	meter *meter
	// served counts the calls that got 200.
	served int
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
	if err := r.batch.Scale(ctx, r.copy, replicas); err != nil && codeOf(err) != http.StatusBadRequest {
		return 0, err
	}
	return r.batch.AwaitCount(ctx, r.copy, replicas)
}

// watchCount sets a count, sends light load, and sees whether the count stays.
func (r *prober) watchCount(ctx context.Context) (Trial, error) {
	asked := min(probeReplicas, r.batch.Provider.Range().Most)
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
	sent, failure := stop()
	load := fmt.Sprintf("%v at %d requests a second", max(watched.Round(time.Second), time.Second), ProbeRate)
	switch {
	case err != nil:
		return Trial{}, err
	case status.Replicas != asked:
		return Trial{Found, fmt.Sprintf("a count of %d became %d within %s", asked, status.Replicas, load)}, nil
	case failure != nil && failure.all:
		return Trial{}, fmt.Errorf("no call to the probe's function %s succeeded: %w", r.copy.Name, failure.last)
	case r.batch.Provider.Community() && 4*r.served < 3*sent:
		return Trial{Unknown, fmt.Sprintf("only %d of %d calls got 200, which may be too few to fire the alert", r.served, sent)}, nil
	}
	return Trial{None, fmt.Sprintf("a count of %d stayed for %s", asked, load)}, nil
}

type failures struct {
	last error
	all  bool
}

// sendLoad calls at ProbeRate, with a bounded number in flight, until stop, which waits for the answers.
func (r *prober) sendLoad(ctx context.Context) (stop func() (sent int, failed *failures)) {
	var (
		calls    sync.WaitGroup
		mu       sync.Mutex
		due      int
		outcome  = failures{all: true}
		inFlight = make(chan struct{}, 5*ProbeRate)
	)
	one := func() {
		code, err := r.call(ctx)
		<-inFlight
		mu.Lock()
		defer mu.Unlock()
		if outcome.all = outcome.all && err != nil; err != nil {
			outcome.last = err
		} else if code == http.StatusOK {
			r.served++
		}
	}
	sending, cancel := context.WithCancel(ctx)
	calls.Go(func() {
		for more := true; more; more = sleep(sending, time.Second/ProbeRate) {
			if due++; len(inFlight) < cap(inFlight) {
				inFlight <- struct{}{}
				calls.Go(one)
			}
		}
	})
	return func() (int, *failures) {
		cancel()
		if calls.Wait(); outcome.last == nil {
			return due, nil
		}
		return due, &outcome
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
	sleep(ctx, 2*pause)
	began := time.Now()
	if _, err := r.call(ctx); err != nil {
		found.Allowed.Least = 1
		found.Narrowed = fmt.Sprintf("a call did not wake a function from zero (%v), so the gateway's scale_from_zero may be off", err)
	} else {
		found.Wake = time.Since(began)
	}
	return ctx.Err()
}
