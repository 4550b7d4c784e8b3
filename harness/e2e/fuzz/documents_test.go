package fuzz

import (
	"bytes"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/thaw/thaw/functions/handlers"
	"github.com/thaw/thaw/functions/server"
	"github.com/thaw/thaw/harness/report"
	"github.com/thaw/thaw/harness/results"
)

// FuzzJSONParser checks that the sample function takes just what is JSON, and answers with JSON.
func FuzzJSONParser(f *testing.F) {
	function, err := handlers.Select(func(key string) string { return map[string]string{"function": "json-parser"}[key] })
	if err != nil {
		f.Fatal(err)
	}
	f.Add([]byte(`{"a": [1e400, {"b" : "x,y"}], "c": null}`), "a.1.b")
	f.Add([]byte(`[[], {}] `), "")
	f.Fuzz(func(t *testing.T, document []byte, path string) {
		bare := bytes.TrimPrefix(document, []byte("\uFEFF"))
		if len(bytes.TrimSpace(bare)) == 0 || !utf8.Valid(bare) || bytes.Count(bare, []byte("["))+bytes.Count(bare, []byte("{")) > 100 {
			t.Skip("has rules of its own")
		}
		var answer server.Output
		job, err := function.Plan(server.Input{Body: document, Query: url.Values{"path": {path}}})
		if err == nil {
			answer, err = job.Run(t.Context())
		}
		if valid := json.Valid(bare); err == nil && (!valid || !json.Valid(answer.Body)) || err != nil && valid && path == "" {
			t.Fatalf("%q at %q gave %q: %v", document, path, answer.Body, err)
		}
	})
}

// FuzzSummary checks that a run that is taken can be reported, with nothing in it that commands a terminal.
func FuzzSummary(f *testing.F) {
	stored, err := os.ReadFile("../../../results/reference/fibonacci/summary.json")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(stored)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(filepath.Join(dir, "summary.json"), content, 0o600); err != nil {
			t.Fatal(err)
		}
		run, err := results.ReadRun(dir)
		if err != nil {
			return
		}
		var text strings.Builder
		if err := report.Text(&text, run.Summary); err != nil || strings.ContainsAny(text.String(), "\x1b\r\a") {
			t.Fatalf("got %q: %v", &text, err)
		}
	})
}
