// Package service is the learning service of Kosakov 2025: a REST API that takes traces, trains on them, and
// serves the labels, the policy and the metrics.
package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/thaw/thaw/agentd/model"
	"github.com/thaw/thaw/harness/dataset"
	"github.com/thaw/thaw/harness/store"
	"github.com/thaw/thaw/internal/guard"
)

const (
	shortestToken = 16
	headerTimeout = 30 * time.Second
	idleTimeout   = 2 * time.Minute
	stopTimeout   = 10 * time.Second
)

// limits are variable for the sake of tests. docs/service.md and openapi.yaml state them.
type limits struct {
	uploadBytes int64
	uploadFiles int
	// records is the most that one training may load, with its evaluations.
	records int
	// functions is the most that a training's traces may have once joined.
	functions int
	// transfers is the most uploads and downloads of labels at once, each of which holds its records in memory.
	transfers int64
	// waiting is the most trainings queued behind the running one.
	waiting int
	// stall is the longest that an upload may be silent.
	stall, request, training time.Duration
}

var defaultLimits = limits{
	uploadBytes: 1 << 30, uploadFiles: 2000, records: dataset.MostRecords, functions: dataset.MostFunctions,
	transfers: 2, waiting: 8, stall: time.Minute, request: 15 * time.Minute, training: time.Hour,
}

// Config is what a service needs.
type Config struct {
	Store *store.Store
	// Token is asked of every caller. Without one, only programs on this machine are served.
	Token string
	Log   *slog.Logger
}

type service struct {
	Config
	limits    limits
	queue     *queue
	transfers *semaphore.Weighted
}

// CheckListen refuses any address but loopback unless there is a token that is hard to guess.
func CheckListen(address, token string) error {
	host, _, err := guard.SplitListen(address)
	switch {
	case err != nil:
		return err
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return errors.New("the token may hold only printable ASCII characters, and no spaces")
	case !guard.IsLoopback(host) && len(token) < shortestToken:
		return fmt.Errorf("address %q is not on loopback, so it needs a token of at least %d characters, in %s or --token-file",
			address, shortestToken, model.TokenVariable)
	}
	return nil
}

// Serve answers until ctx ends. Then it marks its trainings as failed, and lets the requests under way finish.
func Serve(ctx context.Context, listener net.Listener, config Config) error {
	return serve(ctx, listener, config, defaultLimits)
}

func serve(ctx context.Context, listener net.Listener, config Config, limits limits) error {
	s := &service{Config: config, limits: limits, transfers: semaphore.NewWeighted(limits.transfers)}
	s.queue = &queue{store: s.Store, log: s.Log, limits: limits}
	sweepSpools()
	server := &http.Server{
		Handler:           s.handler(),
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       limits.stall,
		WriteTimeout:      limits.request + limits.stall,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}

	s.queue.close()
	ctx = context.WithoutCancel(ctx)
	grace, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	if server.Shutdown(grace) != nil {
		server.Close()
	}
	s.queue.wait()
	// An upload that was cut off has files to remove.
	return errors.Join(err, s.transfers.Acquire(ctx, limits.transfers))
}
