package platform

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestPathAndQueryReachTheFunctionUnchanged(t *testing.T) {
	g := newRig(t)
	g.deploy("")
	for path, want := range map[string]string{
		"":                   "/",
		".openfaas-fn":       "/",
		".openfaas-fn/a/b/":  "/a/b/",
		"/a%2Fb//../c?x=1;y": "/a%2Fb//../c?x=1;y",
		"?q=%zz&q=2":         "/?q=%zz&q=2",
	} {
		if got := g.expect(g.call(path), 200).Get("Target"); got != want {
			t.Errorf("%q reached the function as %q, want %q", path, got, want)
		}
	}
	for _, path := range []string{"/function/", "/function/other", "/function/f.elsewhere"} {
		g.expect(g.send("GET", path, ""), 404)
	}
	g.expect(g.send("POST", "/async-function/f", ""), 501)
}

func TestBodiesStreamBothWaysAfterAHold(t *testing.T) {
	g := newRig(t, atZero)
	g.mux.HandleFunc("/lines", func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		_ = control.EnableFullDuplex()
		for lines := bufio.NewScanner(r.Body); lines.Scan(); {
			fmt.Fprintln(w, lines.Text())
			_ = control.Flush()
		}
	})
	g.deploy("")
	body, input := io.Pipe()
	defer input.Close()
	go fmt.Fprintln(input, 0)
	response, err := g.client.Do(g.request(t.Context(), "POST", "/function/f/lines", body))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
	for i := range 3 {
		if !lines.Scan() || lines.Text() != strconv.Itoa(i) {
			t.Fatalf("line %d is %q (%v)", i, lines.Text(), lines.Err())
		}
		fmt.Fprintln(input, i+1)
	}
}

func TestALargeBodySurvivesAHold(t *testing.T) {
	g := newRig(t, atZero)
	g.deploy("")
	var body strings.Builder
	for i := 0; body.Len() < 3*chunkSize*chunksAhead; i++ {
		fmt.Fprintln(&body, i)
	}
	if got := g.expect(g.send("POST", "/function/f", body.String()), 200); got.body != body.String() {
		t.Errorf("sent %d bytes, and got %d others back", body.Len(), len(got.body))
	}
}

func TestAFunctionCannotForgeTheGatewaysHeaders(t *testing.T) {
	g := newRig(t)
	forged := []string{HeaderReplica, HeaderColdEvent, HeaderColdWait, HeaderAhead, headerStartTime}
	g.mux.HandleFunc("/forge", func(w http.ResponseWriter, r *http.Request) {
		for _, name := range forged {
			w.Header().Set(name, "7")
		}
		w.Header().Set(http.TrailerPrefix+HeaderColdEvent, "7")
		w.Header().Set("Saw", r.Header.Get(headerCallID)+" "+r.Header.Get(headerStartTime))
	})
	g.deploy("")
	g.awaitQuiet()

	response, err := g.client.Do(g.request(t.Context(), "GET", "/function/f/forge", nil))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	start := strconv.FormatInt(epoch.UnixNano(), 10)
	for i, want := range []string{"f-1", "", "", "", start} {
		if got := strings.Join(response.Header[forged[i]], ","); got != want {
			t.Errorf("%s is %q, want %q", forged[i], got, want)
		}
	}
	if len(response.Trailer) > 0 {
		t.Errorf("trailers came through: %v", response.Trailer)
	}
	if id := response.Header.Get(headerCallID); len(id) != 36 || response.Header.Get("Saw") != id+" "+start {
		t.Errorf("the call's ID is %q, and the function saw %q", id, response.Header.Get("Saw"))
	}

	request := g.request(t.Context(), "GET", "/function/f", nil)
	request.Header.Set(headerCallID, "mine")
	if got := g.do(request).Get(headerCallID); got != "mine" {
		t.Errorf("the client's ID became %q", got)
	}
}

func TestARequestThatWasSentIsNeverRepeated(t *testing.T) {
	g := newRig(t)
	var calls atomic.Int64
	g.mux.HandleFunc("/drop", func(http.ResponseWriter, *http.Request) {
		calls.Add(1)
		panic(http.ErrAbortHandler)
	})
	g.deploy("")
	g.expect(g.call(""), 200) // It leaves a kept-alive connection, on which Go would repeat a GET.
	got := g.expect(g.send("GET", "/function/f/drop", ""), 502)
	if calls.Load() != 1 || got.Get(HeaderReplica) != "f-1" {
		t.Errorf("the function was called %d times, and the answer names replica %q", calls.Load(), got.Get(HeaderReplica))
	}
}

func TestAClientThatGivesUpIsReleased(t *testing.T) {
	for name, body := range map[string]func() io.Reader{
		"no body": func() io.Reader { return nil },
		"sized":   func() io.Reader { return strings.NewReader("input") },
		"chunked": func() io.Reader { return io.MultiReader(strings.NewReader("input")) },
	} {
		t.Run("held with "+name, func(t *testing.T) {
			g := newRig(t, atZero)
			g.deploy("")
			resume := g.holdStarts()
			ctx, giveUp := context.WithCancel(t.Context())
			go g.do(g.request(ctx, "POST", "/function/f", body()))
			g.awaitHeld(1)
			giveUp()
			g.awaitHeld(0)
			resume()
			g.awaitQuiet()
			if page := g.scrape(); strings.Contains(page, "invocation") {
				t.Errorf("a request that never started was counted:\n%s", page)
			}
		})
	}
	t.Run("in flight", func(t *testing.T) {
		g := newRig(t)
		g.deploy("")
		ctx, giveUp := context.WithCancel(t.Context())
		go g.do(g.request(ctx, "GET", "/function/f/block", nil))
		g.awaitBlocked(1)
		giveUp()
		g.awaitQuiet()
		g.expectMetrics(`gateway_function_invocation_total{code="499",function_name="f.openfaas-fn"} 1`)
	})
}

func TestTimeouts(t *testing.T) {
	short := func(c *Config) { c.Timeout = 100 * time.Millisecond }
	t.Run("hold", func(t *testing.T) {
		g := newRig(t, short, atZero)
		g.deploy("")
		g.holdStarts()
		if got := g.expect(g.call(""), 503); got.Get(HeaderColdEvent) != "1" {
			t.Errorf("the answer is not marked cold: %v", got.Header)
		}
	})
	t.Run("run", func(t *testing.T) {
		g := newRig(t, short)
		g.deploy("")
		g.awaitQuiet()
		g.expect(g.call("/block"), 504)
	})
	t.Run("a client that stops sending", func(t *testing.T) {
		g := newRig(t, short)
		g.deploy("")
		g.awaitQuiet()
		body, input := io.Pipe()
		defer input.Close()
		g.expect(g.do(g.request(t.Context(), "POST", "/function/f", body)), 504)
		g.awaitQuiet()
	})
}

func TestAnUpgradedConnectionPassesThrough(t *testing.T) {
	g := newRig(t)
	g.mux.HandleFunc("/upgrade", func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: greeting\r\n\r\nhello")
	})
	g.deploy("")
	request := g.request(t.Context(), "GET", "/function/f/upgrade", nil)
	request.Header.Set("Connection", "Upgrade")
	request.Header.Set("Upgrade", "greeting")
	if got := g.expect(g.do(request), 101); got.body != "hello" || got.Get(HeaderReplica) != "f-1" {
		t.Errorf("got %q with %v", got.body, got.Header)
	}
	g.awaitQuiet()
}
