package yamlfile_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/thaw/thaw/internal/yamlfile"
)

// FuzzEntries checks that a problem is put on a line that exists, and that merges give the values that the library's own do.
func FuzzEntries(f *testing.F) {
	for _, text := range []string{"a: b\nc: 'd\n", "<<: [&x {a: b}, {a: c, d: e}]\nd: f\n", "a: &a b\n*a : c\n", "a:\u00a0b\nc: d"} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, source []byte) {
		text, err := yamlfile.Text(source)
		if err != nil {
			return
		}
		file, got := yamlfile.File{Name: "f"}, map[string]string{}
		for _, entry := range file.Parse(text).Entries() {
			got[entry.Key], _ = entry.Text()
		}
		if err := file.Err(); err != nil {
			// YAML also ends lines with these.
			lines := 1 + bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\u0085")) + bytes.Count(text, []byte("\u2028")) + bytes.Count(text, []byte("\u2029"))
			var line int
			if _, bad := fmt.Sscanf(err.Error(), "f:%d:", &line); bad != nil || line < 1 || line > lines+1 {
				t.Fatalf("in %d lines: %v", lines, err)
			}
			return
		}
		var want map[string]string
		if strings.Contains(string(text), "!") || yaml.Unmarshal(text, &want) != nil {
			return
		}
		for key, value := range want {
			if got[key] != value {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	})
}
