package yamlfile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/thaw/thaw/internal/yamlfile"
)

// read flattens a mapping of scalars under the key "values".
func read(t *testing.T, source string) (string, error) {
	t.Helper()
	text, err := yamlfile.Text([]byte(source))
	if err != nil {
		t.Fatal(err)
	}
	file := yamlfile.File{Name: "f.yaml"}
	var flat []string
	for _, entry := range file.Parse(text).Fields("values", yamlfile.Extensions).Need("values").Entries() {
		value, _ := entry.Text()
		flat = append(flat, fmt.Sprintf("%s=%s@%d", entry.Key, value, entry.Line))
	}
	return strings.Join(flat, " "), file.Err()
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "values:\n  a: é\n  b: 007\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for _, source := range []string{
		clean, "\ufeff" + clean, utf16, clean + "---\n", strings.TrimSpace(clean),
		strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"),
	} {
		if got, err := read(t, source); err != nil || got != "a=é@2 b=007@3" {
			t.Errorf("%q gives %q, %v", source, got, err)
		}
	}
}

func TestOwnKeysBeatMergedOnesAndEarlierMergesBeatLater(t *testing.T) {
	got, err := read(t, "x-1: &one {a: 1, b: 1}\nx-2: &two {b: 2, c: 2}\nvalues:\n  <<: [*one, *two]\n  a: 3\n")
	if want := "a=3@5 b=1@1 c=2@2"; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestProblemsNameTheirLine(t *testing.T) {
	bomb := "x-0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("x-%d: &a%d [*a%d, *a%[3]d]\n", i+1, i+1, i)
	}
	for source, want := range map[string]string{
		"# nothing\n":                                     "f.yaml:1: the file is empty",
		"- a\n":                                           "f.yaml:1: the file must be a mapping (key: value), not a list",
		"x-a: 1\n":                                        "f.yaml:1: the file needs the key values",
		"\nvaleus: {}\n":                                  `f.yaml:2: unknown key "valeus"; did you mean "values"?`,
		"values:\n  a: 1\n  a: 2\n":                       `f.yaml:3: key "a" is repeated; it is first on line 2`,
		"values:\n  a:\n":                                 `f.yaml:2: "a" has no value`,
		"values:\n  a: {b: 1}\n":                          "quote text that begins with a bracket",
		"values:\n  a: !file b\n":                         `f.yaml:2: "a" has a YAML tag`,
		"values:\n  [a]: 1\n":                             "f.yaml:2: a key must be text",
		"values:\n  <<: 1\n":                              `f.yaml:2: "<<" must be a mapping`,
		"values: {}\n---\nvalues: {}\n":                   "f.yaml:3: a second YAML document",
		"values:\n  a: 1\n\tb: 2\n  c: 3\n":               "f.yaml:3: found a tab character",
		"\nvalues:\n  a: 1\n  b: 2\n c: 3\n\n":            "f.yaml:5: not valid YAML",
		"values:\n  a: 'open\n  b: 2\n":                   "f.yaml:2: not valid YAML",
		"values:\n  a: caf\xe9 au lait\n  b: 2":           "f.yaml:2: invalid trailing UTF-8 octet; save the file as UTF-8",
		"values:\n  a: *nowhere\n  b: 2\n":                "f.yaml:2: an alias names no anchor",
		"values:\n  a:\u00a01\n  b: 2\n":                  "f.yaml:2: a no-break space",
		"values: &v\n  <<: *v\n":                          "an alias contains itself",
		bomb:                                              "aliases expand the file past the limit of 8 MiB",
		strings.Repeat("[", 70) + strings.Repeat("]", 70): "f.yaml:1: values are nested more than 64 deep",
	} {
		if _, err := read(t, source); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%.60q gives %v; want only %q", source, err, want)
		}
	}
}

func TestManyProblemsAreCutShort(t *testing.T) {
	_, err := read(t, "values:\n"+strings.Repeat("  a: 1\n", 500))
	if lines := strings.Split(fmt.Sprint(err), "\n"); len(lines) != 21 || lines[20] != "f.yaml: has more problems than these 20" {
		t.Errorf("got %v", err)
	}
}

func TestReadStopsAtTheLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "big")
	if err := os.WriteFile(path, make([]byte, yamlfile.MaxBytes), 0o600); err != nil {
		t.Fatal(err)
	}
	if content, err := yamlfile.Read(path, yamlfile.MaxBytes); err != nil || len(content) != yamlfile.MaxBytes {
		t.Errorf("at the limit: %d bytes, %v", len(content), err)
	}
	if _, err := yamlfile.Read("/dev/zero", yamlfile.MaxBytes); fmt.Sprint(err) != "larger than the limit of 1 MiB" {
		t.Errorf("an endless file gives %v", err)
	}
}
