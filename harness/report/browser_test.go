package report_test

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/thaw/thaw/internal/need"
)

// browser drives one tab of Chromium through the DevTools protocol, on a pipe.
type browser struct {
	t       *testing.T
	in      *bufio.Reader
	out     *os.File
	id      int
	session string
	// events are those that have come since the page was opened.
	events []message
}

type message struct {
	ID                    int
	Method                string
	Params, Result, Error json.RawMessage
}

func startBrowser(t *testing.T) *browser {
	// The profile is not the test's own folder, whose removal fails the test if a dying process still writes there.
	profile, err := os.MkdirTemp("", "chromium") //nolint:usetesting // as above
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(profile) })
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe", "--user-data-dir=" + profile,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	ctx, stop := context.WithTimeout(t.Context(), 5*time.Minute)
	chromium := exec.CommandContext(ctx, need.Program(t, "chromium", "chromium-browser", "google-chrome"), args...)
	chromium.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	chromium.Cancel = func() error { return syscall.Kill(-chromium.Process.Pid, syscall.SIGKILL) }
	commands, out, _ := os.Pipe()
	in, answers, _ := os.Pipe()
	chromium.ExtraFiles = []*os.File{commands, answers}
	if err := chromium.Start(); err != nil {
		t.Fatal(err)
	}
	commands.Close()
	answers.Close()
	t.Cleanup(func() {
		stop()
		_ = chromium.Wait()
		in.Close()
		out.Close()
	})

	b := &browser{t: t, in: bufio.NewReader(in), out: out}
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", map[string]any{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", map[string]any{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		b.call(domain+".enable", map[string]any{}, new(any))
	}
	return b
}

func (b *browser) call(method string, params map[string]any, result any) {
	b.t.Helper()
	b.id++
	command := map[string]any{"id": b.id, "method": method, "params": params}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	text, _ := json.Marshal(command)
	if _, err := b.out.Write(append(text, 0)); err != nil {
		b.t.Fatal(err)
	}
	for {
		var m message
		text, err := b.in.ReadBytes(0)
		if err != nil || json.Unmarshal(text[:len(text)-1], &m) != nil || m.Error != nil {
			b.t.Fatalf("%s: %v %s", method, err, text)
		}
		if m.ID == b.id {
			if err := json.Unmarshal(m.Result, result); err != nil {
				b.t.Fatal(err)
			}
			return
		}
		b.events = append(b.events, m)
	}
}

func (b *browser) open(path string, width int) {
	b.t.Helper()
	b.call("Emulation.setDeviceMetricsOverride", map[string]any{"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false}, new(any))
	b.events = nil
	b.call("Page.navigate", map[string]any{"url": "file://" + path}, new(any))
	b.evaluate(`new Promise(done => document.readyState == "complete" ? done("") : addEventListener("load", () => done("")))`)
}

// evaluate takes a script whose value is text.
func (b *browser) evaluate(script string) string {
	b.t.Helper()
	var answer struct {
		Result           struct{ Value string }
		ExceptionDetails json.RawMessage
	}
	b.call("Runtime.evaluate", map[string]any{"expression": script, "awaitPromise": true, "returnByValue": true}, &answer)
	if answer.ExceptionDetails != nil {
		b.t.Fatalf("%s: %s", script, answer.ExceptionDetails)
	}
	return answer.Result.Value
}

// complaints are what the console got, and the requests for anything but the page.
func (b *browser) complaints() (list []string) {
	for _, event := range b.events {
		var params struct {
			Type    string
			Request struct{ URL string }
		}
		_ = json.Unmarshal(event.Params, &params)
		switch event.Method {
		case "Network.requestWillBeSent":
			if params.Type == "Document" && strings.HasPrefix(params.Request.URL, "file:") || strings.HasPrefix(params.Request.URL, "data:") {
				continue
			}
			fallthrough
		case "Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown":
			list = append(list, event.Method+" "+string(event.Params))
		}
	}
	return list
}
