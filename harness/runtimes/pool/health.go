package pool

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"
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

// awaitHealth returns when the instance is healthy, when it has exited, or when ctx ends.
func awaitHealth(ctx context.Context, instance Instance) error {
	ctx, cancel := whileRunning(ctx, instance)
	defer cancel()
	began := time.Now()
	var last error
	for {
		err := probe(ctx, instance.Address())
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if !sleep(ctx, min(max(time.Since(began)/pollFraction, shortestPoll), longestPoll)) {
			break
		}
	}
	if exited(instance) {
		return errors.New("died while starting")
	}
	return fmt.Errorf("health check never passed in %s: %w", time.Since(began).Round(time.Second), last)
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
