package docker

import (
	"slices"
	"testing"

	"github.com/moby/moby/api/types/system"

	"github.com/thaw/thaw/internal/openfaas"
)

func TestOnThisMachine(t *testing.T) {
	for host, want := range map[string]bool{
		"unix:///var/run/docker.sock": true, "tcp://127.0.0.1:2375": true, "tcp://localhost:2375": true, "tcp://[::1]:2375": true,
		"tcp://build.example:2376": false, "tcp://192.0.2.1:2375": false, "ssh://me@build.example": false,
	} {
		if got := onThisMachine(host); got != want {
			t.Errorf("%s: got %t, want %t", host, got, want)
		}
	}
}

func TestLimitsThatTheEngineCannotEnforceAreNamedAndNotSent(t *testing.T) {
	l := &launcher{engine: &engine{info: system.Info{NCPU: 2, MemoryLimit: true}}}
	if got := l.Info().Unenforced; !slices.Equal(got, []string{"CPU limits"}) {
		t.Errorf("unenforced: %v", got)
	}
	if got := l.engine.resources(openfaas.Limits{MemoryBytes: 1 << 30, MilliCPU: 500}); got.NanoCPUs != 0 || got.Memory != 1<<30 {
		t.Errorf("sent CPU %d and memory %d", got.NanoCPUs, got.Memory)
	}
}
