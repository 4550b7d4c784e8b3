package docker

import (
	"testing"
	"testing/fstest"
	"time"

	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/harness/runtimes/runtimetest"
	"github.com/thaw/thaw/internal/need"
)

func TestCgroupLayouts(t *testing.T) {
	v2 := func(membership string) map[string]string {
		return map[string]string{
			"proc/7/cgroup": "0::/" + membership + "\n",
			"sys/fs/cgroup/" + membership + "/cpu.stat":       "usage_usec 1500\nuser_usec 1000\n",
			"sys/fs/cgroup/" + membership + "/memory.current": "9000\n",
			"sys/fs/cgroup/" + membership + "/memory.stat":    "active_file 1\ninactive_file 2000\n",
		}
	}
	truncated := v2("docker/abc")
	truncated["sys/fs/cgroup/docker/abc/memory.stat"] = "active_file 1\n"
	for name, test := range map[string]struct {
		files map[string]string
		found bool
	}{
		"version 1": {found: true, files: map[string]string{
			"proc/7/cgroup": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n0::/docker/abc\n",
			"sys/fs/cgroup/cpuacct/docker/abc/cpuacct.usage":        "1500000\n",
			"sys/fs/cgroup/memory/docker/abc/memory.usage_in_bytes": "9000\n",
			"sys/fs/cgroup/memory/docker/abc/memory.stat":           "inactive_file 5\ntotal_inactive_file 2000\n",
		}},
		"version 2":                   {found: true, files: v2("system.slice/docker-abc.scope")},
		"another process with the id": {files: v2("user.slice")},
		"a counter is missing":        {files: truncated},
		"no such process":             {},
	} {
		t.Run(name, func(t *testing.T) {
			files := fstest.MapFS{}
			for path, content := range test.files {
				files[path] = &fstest.MapFile{Data: []byte(content)}
			}
			found := findCgroup(files, 7, "abc")
			if (found != nil) != test.found {
				t.Fatalf("found: %t, want %t", found != nil, test.found)
			}
			if found != nil {
				want := runtimes.Usage{CPU: 1500 * time.Microsecond, MemoryBytes: 7000}
				if got, err := found.usage(); got != want || err != nil {
					t.Errorf("got %+v (%v), want %+v", got, err, want)
				}
			}
		})
	}
}

func TestCgroupAgreesWithTheEngine(t *testing.T) {
	f := open(t)
	if !f.engine.native {
		need.Missing(t, "an engine whose cgroups are this machine's")
	}
	launched, err := f.Launch(t.Context(), runtimetest.Hello(), "hello-1")
	must(t, err)
	defer launched.Stop(t.Context())
	_, err = launched.Address(t.Context())
	must(t, err)
	c := launched.(*instance)
	direct := c.cgroup
	if direct == nil {
		t.Fatal("the cgroup of a local engine's container was not found")
	}
	c.cgroup = nil

	before, err := direct.usage()
	must(t, err)
	told, err := c.Usage(t.Context())
	must(t, err)
	after, err := direct.usage()
	must(t, err)
	if told.CPU < before.CPU || told.CPU > after.CPU || told.MemoryBytes < after.MemoryBytes/2 || told.MemoryBytes > after.MemoryBytes*2 {
		t.Errorf("the engine said %+v between readings of %+v and %+v", told, before, after)
	}
}

func BenchmarkUsage(b *testing.B) {
	d := open(b).deploy(runtimetest.Hello())
	replica := d.Start().Replica
	for b.Loop() {
		_, err := d.Usage(b.Context(), replica)
		must(b, err)
	}
}
