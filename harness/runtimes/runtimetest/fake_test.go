package runtimetest

import (
	"net/http"
	"testing"
	"time"

	"github.com/thaw/thaw/harness/runtimes"
)

func TestFakeConforms(t *testing.T) {
	Conform(t, func(*testing.T) Subject {
		fake := NewFake(func(_ runtimes.Spec, replica string) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("X-Replica", replica) })
		}, 5*time.Millisecond)
		return Subject{
			Runtime: fake, Crashing: runtimes.Spec{Name: "hello", Image: "crash"}, MissingImage: "missing",
			Kill: fake.Kill, Leftovers: fake.Running,
		}
	})
}
