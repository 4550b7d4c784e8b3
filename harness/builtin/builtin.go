// Package builtin builds the program that serves the built-in functions.
package builtin

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/thaw/thaw"
	"github.com/thaw/thaw/internal/cache"
)

// Image is the name under which stack.yml refers to the built-in functions.
const Image = "thaw-functions:latest"

const (
	program = "thaw-function"
	// The go line matches the repository's, so the toolchain that built thaw can build this too.
	goMod = "module github.com/thaw/thaw/functions\n\ngo 1.26.0\n"
)

var (
	buildArgs = []string{"build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", program, "./cmd/" + program}
	// None of these is empty, because an empty variable would let `go env -w` settings through.
	buildEnv = []string{
		"CGO_ENABLED=0", "GOFLAGS=-mod=readonly", "GOWORK=off", "GO111MODULE=on",
		"GOAMD64=v1", "GOARM64=v8.0", "GOFIPS140=off",
	}
)

// ErrNoBinary is wrapped in the error for a binary that is not at hand and could not be built. No stack is at fault.
var ErrNoBinary = errors.New("cannot build the built-in functions")

// Binary returns the path of the functions' static binary for a target: the one that a release ships, or else one
// that is built from the embedded source into the user's cache. Any number of processes may call it at once.
func Binary(ctx context.Context, goos, goarch string) (path string, err error) {
	source, err := fs.Sub(thaw.Functions, "functions")
	if err != nil {
		return "", err
	}
	key, err := cacheKey(source, goos, goarch)
	if err != nil {
		return "", err
	}
	if path, found := shipped(shippedName(goos, goarch, key)); found {
		return path, nil
	}
	folder, err := cache.Path("functions-" + key)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrNoBinary, err)
	}
	path = filepath.Join(folder, program)
	if exists(path) {
		return path, nil
	}
	if err := build(ctx, source, goos, goarch, path); err != nil {
		return "", fmt.Errorf("%w for %s/%s: %w", ErrNoBinary, goos, goarch, err)
	}
	return path, nil
}

func cacheKey(source fs.FS, goos, goarch string) (string, error) {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %q %q %q %q\n", goos, goarch, runtime.Version(), goMod, buildArgs, buildEnv)
	err := fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(name, "_test.go") {
			return err
		}
		content, err := fs.ReadFile(source, name)
		fmt.Fprintf(hash, "%q %d\n", name, len(content))
		hash.Write(content)
		return err
	})
	return fmt.Sprintf("%x", hash.Sum(nil)[:12]), err
}

func build(ctx context.Context, source fs.FS, goos, goarch, path string) error {
	goProgram, err := exec.LookPath("go")
	if err != nil {
		return fmt.Errorf("keep a release's %s-* files beside thaw, or install Go (https://go.dev/dl) and put it on PATH: %w", program, err)
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return cache.Unwritable(err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return cmp.Or(ctx.Err(), cache.Unwritable(err))
	}
	defer lock.Close()
	if exists(path) {
		return nil
	}

	work := filepath.Join(dir, "source")
	defer os.RemoveAll(work)
	if err := unpack(source, work); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, goProgram, buildArgs...)
	cmd.Dir = work
	cmd.Env = append(cmd.Environ(), BuildEnv(goos, goarch)...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return errors.Join(ctx.Err(), fmt.Errorf("go build: %w: %s", err, bytes.TrimSpace(output)))
	}
	built := filepath.Join(work, program)
	// A container runs it as another user, whatever the umask here.
	if err := os.Chmod(built, 0o755); err != nil {
		return err
	}
	return os.Rename(built, path)
}

// BuildEnv makes go build the same static binary for a target, whatever the user's settings.
func BuildEnv(goos, goarch string) []string {
	return append([]string{"GOOS=" + goos, "GOARCH=" + goarch}, buildEnv...)
}

// unpack writes the source to dir as a module, replacing what a killed build left there.
func unpack(source fs.FS, dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.CopyFS(dir, source); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "go.mod"), []byte(goMod), 0o644)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
