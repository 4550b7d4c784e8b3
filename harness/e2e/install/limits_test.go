//go:build linux

package install

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/thaw/thaw/internal/cli"
)

// capped runs a program in 512 MiB of memory and 30 s of processor time, which no load on the machine can use up.
const capped = `ulimit -d 524288 && ulimit -t 30 && exec "$@"`

// oversized writes a file that is past a limit.
type oversized func(path string) error

func text(content string) oversized {
	return func(path string) error { return os.WriteFile(path, []byte(content), 0o600) }
}

// sparse goes on from its beginning with a terabyte of zeros, which take no room.
func sparse(beginning string) oversized {
	return func(path string) error {
		if err := text(beginning)(path); err != nil {
			return err
		}
		return os.Truncate(path, 1<<40)
	}
}

// bomb unpacks to its beginning and then 8 GiB of one piece.
func bomb(beginning, piece string) oversized {
	pack := func(content string) string {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, _ = w.Write([]byte(content)) // A buffer takes anything.
		w.Close()
		return packed.String()
	}
	return func(path string) error {
		return text(pack(beginning) + strings.Repeat(pack(strings.Repeat(piece, 1<<20/len(piece))), 8<<10))(path)
	}
}

func aliases() string {
	laughs := "a0: &a0 [ha, ha]\n"
	for i := range 30 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	return laughs
}

func TestInputPastALimitIsRefusedWithinACap(t *testing.T) {
	t.Parallel()
	thaw := filepath.Join(unpacked(t), "thaw")
	type refusal struct {
		write oversized
		want  string
	}
	yaml := map[string]refusal{
		"huge file":      {sparse("a: b\n"), "larger than the limit of 1 MiB"},
		"aliases":        {text(aliases()), "aliases expand the file past the limit"},
		"endless alias":  {text("a: &a [*a]\n"), "an alias contains itself"},
		"nesting":        {text(strings.Repeat("[", 100) + strings.Repeat("]", 100)), "nested more than 64 deep"},
		"deeper nesting": {text(strings.Repeat("[", 1<<20)), "nested more than 64 deep"},
		"dense and bad":  {text("[" + strings.Repeat("a,a,a,a,a,a,a,\n", 1<<16) + "}"), "not valid YAML"},
	}
	table := func(header string) map[string]refusal {
		return map[string]refusal{
			"huge line":        {sparse(header), "the line is longer than 16 MiB"},
			"no header":        {sparse(""), "the line is longer than 16 MiB"},
			"packed huge line": {bomb(header, "a"), "the line is longer than 16 MiB"},
			"packed comments":  {bomb(header, "# "+strings.Repeat("a", 1021)+"\n"), "it unpacks to over 256 MiB"},
			"packed titles":    {bomb("", "a title\n"), "found no known header"},
		}
	}
	traces, records := table("timestamp,function\n"), table("function_name,latency,cpu_usage,memory_usage\n")
	traces["open quote"] = refusal{bomb("timestamp,function\n1,\"", "a,b\n"), "a quote is opened and not closed"}
	traces["columns"] = refusal{text("timestamp,function\n" + strings.Repeat("1,", 1<<20)), "over 600000 cells"}
	traces["packed calls"] = refusal{bomb("timestamp,function\n", "1796117400,"+strings.Repeat("f", 52)+"\n"), "it unpacks to over 256 MiB"}
	records["packed rows"] = refusal{bomb("function_name,latency,cpu_usage,memory_usage\n", "f,1,1,1\n"), "over 20,000,000"}
	for arguments, refusals := range map[string]map[string]refusal{
		"simulate":                         yaml,
		"simulate random --stack":          yaml,
		"simulate --trace":                 traces,
		"train --model model.json --trace": records,
	} {
		for name, r := range refusals {
			t.Run(arguments+" "+name, func(t *testing.T) {
				s := shell{t: t, dir: t.TempDir()}
				must(t, r.write(filepath.Join(s.dir, "input")))
				_, stderr := s.exits(cli.BadInput, "sh", append([]string{"-c", capped, "sh", thaw}, strings.Fields(arguments+" input")...)...)
				if !strings.Contains(stderr, r.want) || !strings.Contains(stderr, "input") {
					t.Errorf("want the file's name and %q, got %.1000s", r.want, stderr)
				}
			})
		}
	}
}
