// Package runtimes is the contract between the embedded platform and whatever runs its replicas.
//
// It is declarative, so that a runtime with a scheduler of its own fits: the platform says how many
// replicas it wants, and the runtime reports each one's progress to a Watcher.
package runtimes

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/thaw/thaw/internal/openfaas"
)

// Runtime runs functions. All its methods, and those of its functions, are safe for concurrent use.
type Runtime interface {
	Info() Info
	// Check makes sure that the spec can run here, pulling or making its image if need be. It starts nothing.
	Check(ctx context.Context, spec Spec) error
	// Deploy checks the spec and registers a function with no replicas.
	Deploy(ctx context.Context, spec Spec, watcher Watcher) (Function, error)
	// Close removes everything that this runtime made and nothing else.
	Close(ctx context.Context) error
}

// Info describes a runtime for a report.
type Info struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	// Route is how requests reached the replicas, where there is a choice.
	Route string `json:"route,omitempty"`
	// Unenforced lists, as noun phrases such as "CPU limits", the settings that have no effect here.
	Unenforced []string `json:"unenforced,omitempty"`
}

// Title is the name, with the version and the route where there are any.
func (i Info) Title() string {
	title := strings.TrimSpace(i.Name + " " + i.Version)
	if i.Route != "" {
		title += ", requests sent by the " + i.Route + " route"
	}
	return title
}

// The entries of Info.Unenforced that change how a run is read.
const (
	CPULimits    = "CPU limits"
	MemoryLimits = "memory limits"
)

// OpenFaaS's container contract fixes these.
const (
	Port          = 8080
	SecretsFolder = "/var/openfaas/secrets"
)

// LeastMilliCPU is the smallest quota that the kernel accepts.
const LeastMilliCPU = 10

// Spec is all that is needed to run a replica.
type Spec struct {
	Name  string
	Image string
	Env   map[string]string
	// Secrets appear as files under SecretsFolder.
	Secrets      map[string][]byte
	Limits       openfaas.Limits
	ReadOnlyRoot bool
}

// Validate refuses what no runtime could run. They put its names in paths.
func (s Spec) Validate() error {
	problems := []error{openfaas.CheckName(s.Name)}
	for name := range s.Secrets {
		problems = append(problems, openfaas.CheckSecretName(name))
	}
	for name, value := range s.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00") {
			problems = append(problems, fmt.Errorf("environment variable %q must have a name without '=', and no NUL", name))
		}
	}
	return errors.Join(problems...)
}

// Clone lets a caller edit the maps of a spec that it has handed over, and update with it.
func (s Spec) Clone() Spec {
	s.Env, s.Secrets = maps.Clone(s.Env), maps.Clone(s.Secrets)
	return s
}

// SameButForLimits reports whether a replica of one spec becomes a replica of the other by being resized.
func (s Spec) SameButForLimits(other Spec) bool {
	return s.Image == other.Image && s.ReadOnlyRoot == other.ReadOnlyRoot &&
		maps.Equal(s.Env, other.Env) && maps.EqualFunc(s.Secrets, other.Secrets, bytes.Equal)
}

// Function is the set of replicas of one deployed function.
type Function interface {
	// Scale sets the number of replicas to keep, replacing those that die. It returns at once, and
	// never calls the watcher itself, so a caller may hold a lock that its watcher takes.
	Scale(replicas int)
	// Update resizes the running replicas if only the limits differ. Otherwise it replaces them in the
	// background, stopping an old one only when a new one is ready.
	Update(ctx context.Context, spec Spec) error
	// Usage reads a ready replica's counters.
	Usage(ctx context.Context, replica string) (Usage, error)
	// Remove drains and stops every replica, and returns when all are gone. Once ctx ends it kills them.
	Remove(ctx context.Context) error
}

// Watcher is told of each replica's life, in this order. Ready and Drain are left out for one that
// never became ready, and Drain for one that died. Resized may come at any time between the first and the last.
type Watcher interface {
	// Starting says that a replica was asked for. Its name is unique within the runtime.
	Starting(replica string)
	// Ready says that the replica passed its health check at address, a host and port.
	Ready(replica, address string)
	// Drain returns when the replica has no request and will be sent no more, or when ctx ends.
	Drain(ctx context.Context, replica string)
	// Resized says that new limits have taken effect on the replica.
	Resized(replica string, limits openfaas.Limits)
	// Gone says that the replica no longer exists. The cause is nil if it was stopped on purpose.
	Gone(replica string, cause error)
}

// Usage is a reading of one replica's counters.
type Usage struct {
	// CPU is the processor time used since the replica started.
	CPU         time.Duration
	MemoryBytes int64
}
