package install

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/thaw/thaw/harness/runtimes/runtimetest"
	"github.com/thaw/thaw/internal/cli"
)

func evaluatesOnEachRuntime(t *testing.T, thaw string, env ...string) {
	for _, runtime := range []string{"process", "docker"} {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			args := []string{"eval", "sequential", "--quick", "--runtime", runtime}
			if runtime == "docker" {
				runtimetest.NeedDocker(t)
				// Containers are slow to start, and one of each function shows that the image works.
				args = append(args, "--policy", "platform")
			}
			summary := newUser(t).with(env...).summary(thaw, args...)
			if !summary.Complete || summary.Runtime.Name != runtime || len(summary.Arms) == 0 {
				t.Fatalf("got %+v", summary)
			}
			for _, arm := range summary.Arms {
				if arm.Requests != 200 || arm.Failed+arm.Unsent != 0 {
					t.Errorf("%s: %+v", arm.Policy, arm.Measures)
				}
			}
		})
	}
}

func wantVersions(s shell, bin string) {
	s.t.Helper()
	for _, program := range []string{"thaw", "agentd"} {
		if got := s.run(filepath.Join(bin, program), "--version"); got != program+" version "+version {
			s.t.Errorf("got %q", got)
		}
	}
}

func TestFromAnArchiveWithoutGo(t *testing.T) {
	t.Parallel()
	folder, path := unpacked(t), t.TempDir()
	wantVersions(newUser(t), folder)
	must(t, os.Symlink(filepath.Join(folder, "thaw"), filepath.Join(path, "thaw")))
	evaluatesOnEachRuntime(t, filepath.Join(path, "thaw"), "PATH="+path)
}

func TestByGoInstall(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	user := newUser(t).fromGit().with("GOBIN=" + bin)
	user.run("go", "install", module+"/harness/cmd/thaw@"+version, module+"/agentd/cmd/agentd@"+version)
	wantVersions(user, bin)
	evaluatesOnEachRuntime(t, filepath.Join(bin, "thaw"))
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(content)
}

func TestAnArchiveIsTheSameFromAnotherFolder(t *testing.T) {
	t.Parallel()
	first, again, clone := filepath.Dir(unpacked(t)), newUser(t).with("TZ=Asia/Tokyo"), t.TempDir()
	again.run("git", "clone", "--quiet", published(t), clone)
	again.dist(clone)
	want := fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256([]byte(read(t, first, archive+".tar.gz"))), archive)
	for _, dir := range []string{first, again.dir} {
		if got := read(t, dir, "SHA256SUMS"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAnArchiveHasTheLicenceOfAllThatItLinks(t *testing.T) {
	t.Parallel()
	folder := unpacked(t)
	if read(t, folder, "LICENSE") != read(t, checkout, "LICENSE") {
		t.Error("the licence is not the checkout's")
	}
	wanted := []string{"Go"}
	for line := range strings.Lines(newUser(t).run("go", "version", "-m", folder)) {
		if fields := strings.Fields(line); len(fields) > 2 && fields[0] == "dep" {
			wanted = append(wanted, fields[1]+" "+fields[2])
		}
	}
	if len(wanted) == 1 {
		t.Error("the programs name no module")
	}
	notices := read(t, folder, "THIRD_PARTY_NOTICES.txt")
	for _, origin := range wanted {
		if !strings.Contains(notices, "==== "+origin+": ") {
			t.Errorf("there is no notice for %s", origin)
		}
	}
}

func TestWhatThawAloneLacksIsNotBlamedOnTheStack(t *testing.T) {
	t.Parallel()
	user := newUser(t)
	thaw := filepath.Join(user.dir, "thaw")
	must(t, os.Link(filepath.Join(unpacked(t), "thaw"), thaw))
	// No folder can be made under a file, even by root.
	for want, env := range map[string][]string{
		"thaw-function-* files beside thaw":  {"PATH=" + user.dir, "HOME=" + t.TempDir()},
		"the cache folder cannot be written": {"XDG_CACHE_HOME=" + thaw, "HOME=" + thaw},
	} {
		_, stderr := user.with(env...).exits(cli.Failed, thaw, "eval", "sequential", "--quick", "--runtime", "process")
		if !strings.Contains(stderr, want) || strings.Contains(stderr, "stack") {
			t.Errorf("want %q, got %s", want, stderr)
		}
	}
}
