// Package server runs one function under OpenFaaS's container contract, in bounded time and memory.
package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"
)

// Serve answers requests on a TCP listener until ctx ends, then finishes those in flight.
func Serve(ctx context.Context, listener net.Listener, config Config, function Function) error {
	conns := newConnections(listener)
	server := &http.Server{
		Handler: &replica{
			config:   config,
			function: function,
			ready:    time.Now().UTC().Format("2006-01-02T15:04:05.000000000Z07:00"),
			draining: func() bool { return ctx.Err() != nil },
			crowded:  conns.crowded,
			bodies:   newBudget(bodyMemory),
			jobs:     newBudget(MaxJobMemory),
		},
		ConnState:      conns.track,
		MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout:    min(config.ReadTimeout, config.ExecTimeout),
		WriteTimeout:   config.WriteTimeout,
		// Closing an idle connection can race with the gateway's next request, and lose it.
		IdleTimeout: -1,
	}
	defer server.Close()

	failed := make(chan error, 1)
	go func() { failed <- server.Serve(conns) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), config.ExecTimeout+config.WriteTimeout)
	defer cancel()
	return conns.awaitRest(grace)
}

type replica struct {
	config            Config
	function          Function
	ready             string
	draining, crowded func() bool
	bodies, jobs      *budget
	inflight          atomic.Int64
}

func (r *replica) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	w.Header().Set("X-Replica", r.config.Replica)
	w.Header().Set("X-Replica-Ready", r.ready)
	switch {
	case r.draining():
		r.fail(w, Errorf(http.StatusServiceUnavailable, "the replica is shutting down"))
	case req.URL.Path == "/_/health":
		r.send(w, http.StatusOK, Text("OK"))
	default:
		r.invoke(w, req)
	}
}

func (r *replica) invoke(w http.ResponseWriter, req *http.Request) {
	if !r.admit() {
		r.fail(w, Errorf(http.StatusTooManyRequests, "max_inflight is %d, and that many requests are in flight", r.config.MaxInflight))
		return
	}
	var held holdings
	defer held.keep(0)
	output, err := r.compute(w, req, &held)
	if err != nil {
		held.keep(0)
		r.fail(w, err)
		return
	}
	// A client that reads slowly should tie up no more than its own result.
	held.keep(cap(output.Body))
	r.send(w, http.StatusOK, output)
}

func (r *replica) admit() bool {
	for {
		n := r.inflight.Load()
		if r.config.MaxInflight > 0 && n >= int64(r.config.MaxInflight) {
			return false
		}
		if r.inflight.CompareAndSwap(n, n+1) {
			return true
		}
	}
}

// holdings is the memory that one request has reserved.
type holdings struct{ body, job lease }

func (h *holdings) keep(output int) {
	h.body.shrink(0)
	h.job.shrink(output)
}

func (r *replica) compute(w http.ResponseWriter, req *http.Request, held *holdings) (Output, error) {
	// The slot is free before the answer is sent, so a client that waits for each answer never gets 429.
	defer r.inflight.Add(-1)
	ctx, cancel := context.WithTimeout(req.Context(), r.config.ExecTimeout)
	defer cancel()

	body, err := r.readBody(ctx, w, req, &held.body)
	if err != nil {
		// Otherwise net/http would wait for the rest of the body before it answered.
		w.Header().Set("Connection", "close")
		return Output{}, err
	}
	query, err := url.ParseQuery(req.URL.RawQuery)
	if err != nil {
		return Output{}, BadInput("query: %v", err)
	}
	job, err := r.function.Plan(Input{Body: body, Query: query})
	if err != nil {
		return Output{}, err
	}
	if job.Memory > MaxJobMemory {
		return Output{}, TooLarge("the input needs %.1f MiB of memory; the limit is %d MiB", float64(job.Memory)/(1<<20), MaxJobMemory>>20)
	}
	if held.job, err = r.jobs.reserve(ctx, job.Memory); err != nil {
		return Output{}, err
	}
	return job.Run(ctx)
}

func (r *replica) fail(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	if known, ok := errors.AsType[*Error](err); ok {
		status = known.Status
	} else if errors.Is(err, context.DeadlineExceeded) {
		status, err = http.StatusGatewayTimeout, fmt.Errorf("no result within exec_timeout (%v)", r.config.ExecTimeout)
	}
	r.send(w, status, Text(err.Error()))
}

func (r *replica) send(w http.ResponseWriter, status int, output Output) {
	header := w.Header()
	header.Set("Content-Type", output.ContentType)
	header.Set("Content-Length", strconv.Itoa(len(output.Body)))
	header.Set("X-Content-Type-Options", "nosniff")
	if r.draining() || r.crowded() {
		header.Set("Connection", "close")
	}
	// These fail only when the client has gone, and then there is nobody to tell.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(r.config.WriteTimeout))
	w.WriteHeader(status)
	_, _ = w.Write(output.Body)
}
