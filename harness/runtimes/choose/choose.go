// Package choose opens a runtime by the name that a user gave.
package choose

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/harness/runtimes/docker"
	"github.com/thaw/thaw/harness/runtimes/kubernetes"
	"github.com/thaw/thaw/harness/runtimes/process"
	"github.com/thaw/thaw/internal/suggest"
)

// Auto is Docker if it answers soon and can run the functions, and otherwise processes. It is never
// Kubernetes, whose current context may well be production.
const Auto = "auto"

const (
	// autoPatience is how long a hung engine may delay someone who did not ask for Docker.
	autoPatience = 3 * time.Second
	// dockerPatience lets an engine wake from sleep or socket activation.
	dockerPatience = 30 * time.Second
)

// Names are what Open takes.
var Names = []string{Auto, docker.Name, kubernetes.Name, process.Name}

// ErrUnknown is wrapped in the error for a name that is no runtime's.
var ErrUnknown = errors.New("unknown runtime")

// Open returns the named runtime, which the caller closes. Only Kubernetes heeds the options.
func Open(ctx context.Context, name string, cluster kubernetes.Options) (runtimes.Runtime, error) {
	switch name {
	case process.Name:
		return process.New(), nil
	case docker.Name:
		return docker.Open(ctx, dockerPatience)
	case kubernetes.Name:
		return kubernetes.Open(ctx, cluster)
	case Auto:
		opened, err := docker.Open(ctx, autoPatience)
		if errors.Is(err, docker.ErrUnavailable) && ctx.Err() == nil {
			return process.New(), nil
		}
		return opened, err
	}
	return nil, fmt.Errorf("%w %q; %s", ErrUnknown, name, suggest.Hint(name, Names))
}
