// Command dist builds the release archives. The same source, version and Go release give the same bytes.
package main

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	versionForm = regexp.MustCompile(`^[\w.+-]+$`)
	targetForm  = regexp.MustCompile(`^(linux|darwin)/(amd64|arm64)$`)
)

type target struct{ os, arch string }

func main() {
	version := flag.String("version", "", "the release's version")
	out := flag.String("out", "dist", "the folder for the archives")
	flag.Parse()
	if err := run(context.Background(), *version, *out, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, version, out string, names []string) error {
	if !versionForm.MatchString(version) {
		return fmt.Errorf("the version is %q: set VERSION to one such as v1.0.0", version)
	}
	var targets []target
	for _, name := range names {
		parts := targetForm.FindStringSubmatch(name)
		if parts == nil {
			return fmt.Errorf("unknown target %q: want linux or darwin, a slash, and amd64 or arm64", name)
		}
		targets = append(targets, target{parts[1], parts[2]})
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var sums strings.Builder
	for _, t := range targets {
		name := fmt.Sprintf("thaw_%s_%s_%s", version, t.os, t.arch)
		fmt.Fprintf(os.Stderr, "Building %s.tar.gz\n", filepath.Join(out, name))
		files, err := contents(ctx, version, t, targets)
		if err != nil {
			return err
		}
		archive, err := pack(name, files)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(out, name+".tar.gz"), archive, 0o644); err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s.tar.gz\n", sha256.Sum256(archive), name)
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), []byte(sums.String()), 0o644)
}
