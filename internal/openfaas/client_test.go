package openfaas

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func clientOf(t testing.TB, handler http.HandlerFunc) *Client {
	gateway := httptest.NewServer(handler)
	t.Cleanup(gateway.Close)
	client, err := NewClient(gateway.URL, "hunter2")
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestAnEchoedPasswordIsNotShown(t *testing.T) {
	for code, form := range map[int]string{http.StatusUnauthorized: "\x1b[2J%s" + strings.Repeat(" long", 999), http.StatusOK: `[{"name":"f","createdAt":"%s"}]`} {
		_, err := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(code)
			fmt.Fprintf(w, form, "hunter2 "+r.Header.Get("Authorization"))
		}).List(t.Context(), "")
		if text := fmt.Sprint(err); !strings.Contains(text, "[secret] Basic [secret]") || strings.Contains(text, "hunter2") || strings.Contains(text, "\x1b") || len(text) > 500 {
			t.Errorf("got %q", text)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"": 0, "7": 7 * time.Second, "-1": 0, "soon": 0, "99999999999": longestPause,
		"Wed, 21 Oct 2015 07:28:30 GMT": 30 * time.Second, "Wed, 21 Oct 2015 07:00:00 GMT": 0,
	} {
		err := clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Date", "Wed, 21 Oct 2015 07:28:00 GMT")
			w.Header().Set("Retry-After", text)
			w.WriteHeader(http.StatusTooManyRequests)
		}).Scale(t.Context(), "f", "", 1)
		if refusal, ok := errors.AsType[*APIError](err); !ok || refusal.RetryAfter != want {
			t.Errorf("%q: got %#v", text, err)
		}
	}
}

func TestParallelCallsKeepTheirConnections(t *testing.T) {
	const calls = 16
	var seen sync.Map
	var connections atomic.Int32
	var arrived sync.WaitGroup
	client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		if _, known := seen.LoadOrStore(r.RemoteAddr, true); !known {
			connections.Add(1)
		}
		arrived.Done()
		arrived.Wait()
		fmt.Fprint(w, "scaled")
	})
	const rounds = 5
	for range rounds {
		var done sync.WaitGroup
		arrived.Add(calls)
		for range calls {
			done.Go(func() {
				if err := client.Scale(t.Context(), "f", "", 1); err != nil {
					t.Error(err)
				}
			})
		}
		done.Wait()
	}
	// On a busy machine the transport may give up on a connection or two.
	if got := connections.Load(); got > 3*calls {
		t.Errorf("%d connections for %d rounds of %d calls", got, rounds, calls)
	}
}

func TestAScaleSurvivesAKeptConnectionThatDied(t *testing.T) {
	var seen sync.Map
	client := clientOf(t, func(_ http.ResponseWriter, r *http.Request) {
		if _, kept := seen.LoadOrStore(r.RemoteAddr, true); kept {
			panic(http.ErrAbortHandler)
		}
	})
	for range 3 {
		if err := client.Scale(t.Context(), "f", "", 1); err != nil {
			t.Fatal(err)
		}
	}
}
