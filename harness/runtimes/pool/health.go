package pool

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/thaw/thaw/internal/clock"
)

const (
	shortestPoll = 2 * time.Millisecond
	longestPoll  = 250 * time.Millisecond
	// pollFraction keeps the wait for the next poll to a twentieth of the start-up time being measured.
	pollFraction = 20
)

// prober talks to the replica alone: it uses no proxy and follows no redirect.
var prober = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	Timeout:       2 * time.Second,
}

// awaitHealth returns the instance's address once it is healthy. It gives up when the instance exits or ctx ends.
func awaitHealth(ctx context.Context, instance Instance) (string, error) {
	ctx, cancel := whileRunning(ctx, instance)
	defer cancel()
	address, err := instance.Address(ctx)
	if err == nil {
		err = poll(ctx, address)
	}
	switch {
	case err == nil:
		return address, nil
	case exited(instance):
		return "", errors.New("died while starting")
	}
	return "", fmt.Errorf("health check never passed: %w", err)
}

// poll probes until one succeeds. If ctx ends first, it returns the last failure that ctx did not cause.
func poll(ctx context.Context, address string) error {
	began := time.Now()
	err := probe(ctx, address)
	for err != nil && clock.Sleep(ctx, min(max(time.Since(began)/pollFraction, shortestPoll), longestPoll)) {
		if next := probe(ctx, address); ctx.Err() == nil {
			err = next
		}
	}
	return err
}

func probe(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/_/health", nil)
	if err != nil {
		return err
	}
	response, err := prober.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET /_/health answered %d", response.StatusCode)
	}
	return nil
}
