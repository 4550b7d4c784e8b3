// Package testkit holds what the rigs of several packages' tests share.
package testkit

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"
	"time"
)

// patience bounds waits that end far sooner unless something is broken.
const patience = 2 * time.Minute

// Failer is a test, a benchmark or a property check.
type Failer interface {
	Helper()
	Fatal(args ...any)
}

// Must ends the test if there is an error.
func Must(t Failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually reports whether the condition came true in time. It asks less often as the wait grows.
func Eventually(holds func() bool) bool {
	for began := time.Now(); !holds(); {
		waited := time.Since(began)
		if waited > patience {
			return false
		}
		time.Sleep(min(time.Millisecond+waited/10, 50*time.Millisecond))
	}
	return true
}

// Await ends the test unless the condition comes true.
func Await(t Failer, what string, holds func() bool) {
	t.Helper()
	if !Eventually(holds) {
		t.Fatal("gave up waiting:", what)
	}
}

// FreeAddress is a port on loopback that nothing listens on, for a program that cannot say which it took.
func FreeAddress(t Failer) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// Write writes a file, and any folders that lead to it, and returns its path.
func Write(t Failer, path, content string) string {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Main is for a TestMain. It builds the packages' programs, with the race detector if the tests have it, into a
// folder that lasts while the tests run, and sets dir to it.
func Main(m *testing.M, dir *string, packages ...string) {
	var err error
	if *dir, err = os.MkdirTemp("", "thaw-test"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(*dir)
	if len(packages) > 0 {
		info, _ := debug.ReadBuildInfo()
		race := fmt.Sprint("-race=", slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
		if said, err := exec.Command("go", append([]string{"build", race, "-o", *dir}, packages...)...).CombinedOutput(); err != nil {
			panic(fmt.Sprintf("%v\n%s", err, said))
		}
	}
	m.Run()
}
