package state

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thaw/thaw/internal/need"
)

const (
	childVariable = "THAW_TEST_CHILD"
	noMount       = "cannot mount"
)

// isChild runs the test again in a process of its own, whose limits and mounts affect no other, unless this is that one.
func isChild(t *testing.T, unshare uintptr) bool {
	if os.Getenv(childVariable) != "" {
		return true
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env, child.SysProcAttr = append(os.Environ(), childVariable+"=1"), &syscall.SysProcAttr{Unshareflags: unshare}
	output, err := child.CombinedOutput()
	if unshare != 0 && (os.IsPermission(err) || strings.Contains(string(output), noMount)) {
		need.Optional(t, "the right to mount a tmpfs")
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return false
}

func TestAFullDisk(t *testing.T) {
	if !isChild(t, syscall.CLONE_NEWNS) {
		return
	}
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=1m"); err != nil {
		t.Fatal(noMount, err)
	}
	defer func() { must(t, syscall.Unmount(dir, 0)) }()
	filler := filepath.Join(dir, "filler")
	outlastsAFullDisk(t, dir, func() {
		if err := os.WriteFile(filler, make([]byte, 2<<20), 0o600); !isFull(err) {
			panic(err)
		}
	}, func() { _ = os.Remove(filler) })
}

func TestWritesThatAreCutShort(t *testing.T) {
	if !isChild(t, 0) {
		return
	}
	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	outlastsAFullDisk(t, t.TempDir(),
		func() { _ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 30, Max: usual.Max}) },
		func() { _ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual) })
}

func outlastsAFullDisk(t *testing.T, dir string, fill, free func()) {
	mostStuck = 1 << 20
	synctest.Test(t, func(t *testing.T) {
		store := open(t, dir)
		store.Save("f", lesson("before"))
		must(t, store.Close())
		before := files(t, dir, "thaw/*")

		fill()
		store = open(t, dir)
		store.holds(t, "f", "before")
		// Functions come and go, with more to save than may be held.
		large := lesson(strings.Repeat("x", mostStuck/8))
		store.Save("f", lesson("lost"))
		synctest.Wait()
		for i := range 12 {
			store.Save(fmt.Sprint("passing-", i), large)
		}
		store.Save("f", lesson("during"))
		time.Sleep(2*retryEvery + time.Second)
		store.holds(t, "f", "during")
		if health := store.Health(); health.Problem == "" || health.Pending != 8 || health.Dropped != 6 || health.FailedWrites < 3 {
			t.Errorf("got %+v", health)
		}
		if now := files(t, dir, "thaw/*"); len(now) != 1 || now[0] != before[0] {
			t.Errorf("the folder holds %q", now)
		}

		free()
		time.Sleep(retryEvery)
		if health := store.Health(); health.Problem != "" || health.Pending != 0 {
			t.Errorf("got %+v", health)
		}
		store.logged(t, "not being saved", 1)
		store.logged(t, "saved again", 1)

		fill()
		store.Save("f", lesson(fmt.Sprint(rand.New(rand.NewPCG(1, 1)).Perm(5000))))
		if err := store.Close(); err == nil {
			t.Error("a stop that lost learning gave no error")
		}
		store = open(t, dir)
		store.holds(t, "f", "during")
		must(t, store.Close())
		free()
	})
}
