package runtimetest

import (
	"context"
	"testing"
	"time"

	"github.com/moby/moby/client"

	"github.com/thaw/thaw/internal/need"
)

// NeedDocker skips the test, or fails it in CI, unless a Docker engine answers.
func NeedDocker(t testing.TB) {
	t.Helper()
	engine, err := client.New(client.FromEnv)
	if err == nil {
		defer engine.Close()
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		_, err = engine.Ping(ctx, client.PingOptions{})
	}
	if err != nil {
		need.Missing(t, "a Docker engine ("+err.Error()+")")
	}
}
