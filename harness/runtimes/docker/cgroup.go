package docker

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/thaw/thaw/harness/runtimes"
)

var hostFiles = os.DirFS("/")

// counter locates a number: after the key on one of the file's lines, or alone in the file. Version 2
// has one tree for all controllers, whose name is empty.
type counter struct{ controller, file, key string }

type cgroupLayout struct {
	cpu, memory, inactive counter
	cpuUnit               time.Duration
}

var (
	cgroupV1 = cgroupLayout{
		cpu:      counter{"cpuacct", "cpuacct.usage", ""},
		memory:   counter{"memory", "memory.usage_in_bytes", ""},
		inactive: counter{"memory", "memory.stat", "total_inactive_file"},
		cpuUnit:  time.Nanosecond,
	}
	cgroupV2 = cgroupLayout{
		cpu:      counter{"", "cpu.stat", "usage_usec"},
		memory:   counter{"", "memory.current", ""},
		inactive: counter{"", "memory.stat", "inactive_file"},
		cpuUnit:  time.Microsecond,
	}
)

// cgroup reads one container's counters from the kernel.
type cgroup struct {
	cgroupLayout
	files fs.FS
	// folders holds the container's folder for each controller.
	folders map[string]string
}

// findCgroup returns nil unless the container's counters can be read here. The engine's process ids may
// not be ours, so only a cgroup named after the container is believed.
func findCgroup(files fs.FS, pid int, id string) *cgroup {
	memberships, err := fs.ReadFile(files, fmt.Sprintf("proc/%d/cgroup", pid))
	if err != nil {
		return nil
	}
	folders := map[string]string{}
	for line := range strings.Lines(string(memberships)) {
		if parts := strings.SplitN(strings.TrimSpace(line), ":", 3); len(parts) == 3 && strings.Contains(parts[2], id) {
			for controller := range strings.SplitSeq(parts[1], ",") {
				folders[controller] = path.Join("sys/fs/cgroup", controller, parts[2])
			}
		}
	}
	for _, layout := range []cgroupLayout{cgroupV1, cgroupV2} {
		found := &cgroup{cgroupLayout: layout, files: files, folders: folders}
		if _, err := found.usage(); err == nil {
			return found
		}
	}
	return nil
}

func (c *cgroup) usage() (runtimes.Usage, error) {
	cpu, cpuErr := c.read(c.cpu)
	memory, memoryErr := c.read(c.memory)
	inactive, inactiveErr := c.read(c.inactive)
	if err := errors.Join(cpuErr, memoryErr, inactiveErr); err != nil {
		return runtimes.Usage{}, err
	}
	return runtimes.Usage{CPU: time.Duration(cpu) * c.cpuUnit, MemoryBytes: workingSet(memory, inactive)}, nil
}

func (c *cgroup) read(wanted counter) (int64, error) {
	folder, found := c.folders[wanted.controller]
	if !found {
		return 0, fmt.Errorf("no cgroup holds %s", wanted.file)
	}
	content, err := fs.ReadFile(c.files, path.Join(folder, wanted.file))
	if err != nil {
		return 0, err
	}
	words := strings.Fields(string(content))
	at := slices.Index(words, wanted.key) + 1
	if at == len(words) || (at == 0 && wanted.key != "") {
		return 0, fmt.Errorf("%s lacks the counter %q", wanted.file, wanted.key)
	}
	return strconv.ParseInt(words[at], 10, 64)
}
