package scenario

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/harness/timing"
	"github.com/thaw/thaw/internal/suggest"
	"github.com/thaw/thaw/internal/yamlfile"
	"github.com/thaw/thaw/scenarios"
)

const (
	maxNameBytes        = 63
	maxDescriptionBytes = 2000
	usualTimeout        = time.Minute
)

// The bounds of the platform's settings.
const (
	MaxConcurrency  = 100_000
	ShortestExec    = time.Microsecond
	LeastCPUShare   = 0.0001
	MostCPUShare    = 64
	ShortestTimeout = time.Millisecond
	LongestTimeout  = time.Hour
)

// Builtins names the built-in scenarios, in alphabetical order.
func Builtins() []string {
	names, _ := fs.Glob(scenarios.Files, "*.yaml") // Only a malformed pattern fails.
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ".yaml")
	}
	return names
}

// Argument is a file's path as a word that a command takes for neither a flag nor a built-in.
func Argument(path string) string {
	if strings.HasPrefix(path, "-") || slices.Contains(Builtins(), path) {
		return "./" + path
	}
	return path
}

// Load reads the built-in scenario of that name, or else the file.
func Load(nameOrPath string) (*Scenario, error) {
	if source, err := scenarios.Files.ReadFile(nameOrPath + ".yaml"); err == nil {
		return parse(&Scenario{File: "scenarios/" + nameOrPath + ".yaml", builtin: true}, source)
	}
	source, err := yamlfile.Read(nameOrPath, yamlfile.MaxBytes)
	if errors.Is(err, fs.ErrNotExist) && !strings.Contains(nameOrPath, "/") {
		return nil, fmt.Errorf("%q is neither a file nor a built-in scenario; %s", nameOrPath, suggest.Hint(nameOrPath, Builtins()))
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", nameOrPath, err)
	}
	return parse(&Scenario{File: nameOrPath}, source)
}

func parse(s *Scenario, source []byte) (*Scenario, error) {
	var err error
	if s.Source, err = yamlfile.Text(source); err != nil {
		return nil, fmt.Errorf("%s: %w", s.File, err)
	}
	file := &yamlfile.File{Name: s.File}
	top := file.Parse(s.Source).Fields("version", "name", "description", "functions", "sample_payloads",
		"arrivals", "history", "slo", "policies", "thresholds", "platform")
	if version, ok := top.Get("version").Text(); ok && version != "1" {
		top.Get("version").Failf("version %s is not one that this release reads; it reads version 1", yamlfile.Quote(version))
	}
	s.Name = readName(top.Get("name"), s.File)
	s.Description = readDescription(top.Get("description"))
	s.History = wholeSeconds(top.Get("history"), 0, maxLength)
	s.SLO = duration(top.Get("slo"), 300*time.Millisecond, time.Microsecond, time.Hour)
	s.Policies = readPolicies(top.Get("policies"))
	s.Thresholds = readThresholds(top.Get("thresholds"), s.Policies)
	s.Platform = readPlatform(top.Get("platform"))
	s.samplePayloads = top.Get("sample_payloads").Bool()
	s.wholeStack = !top.Get("functions").Given()
	s.Functions = s.readFunctions(top.Get("functions"))
	s.shared = readArrivals(top.Get("arrivals"), s.Platform)
	if s.wholeStack || len(s.sharing()) > 0 {
		top.Need("arrivals")
	} else if s.shared != nil && file.Err() == nil {
		top.Get("arrivals").Failf("these arrivals are unused, because every function has its own")
	}
	s.arrivalsLine = top.Get("arrivals").Line
	s.readReplay(file, top.Get("history").Given())
	if file.Err() == nil {
		s.checkTraffic(file)
	}
	if err := file.Err(); err != nil {
		return nil, err
	}
	return s, nil
}

var notInName = regexp.MustCompile(`^[^a-zA-Z0-9]+|[^-_.a-zA-Z0-9]+`)

// readName gives a name that is safe in a folder's name.
func readName(v yamlfile.Value, file string) string {
	safe := func(text string) string {
		text = strings.TrimLeft(notInName.ReplaceAllString(text, "-"), "-")
		if text == "" {
			return "scenario"
		}
		return text[:min(len(text), maxNameBytes)]
	}
	name, ok := v.Text()
	if !ok {
		return safe(strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)))
	}
	if name != safe(name) {
		v.Failf("name must be at most %d letters, digits, '-', '_' and '.', and start with a letter or digit; try %q", maxNameBytes, safe(name))
	}
	return name
}

func readDescription(v yamlfile.Value) string {
	text, _ := v.Text()
	text = strings.Join(strings.Fields(text), " ")
	if len(text) > maxDescriptionBytes || strings.ContainsFunc(text, unicode.IsControl) {
		v.Failf("description must be at most %d bytes, with no control characters", maxDescriptionBytes)
	}
	return text
}

func readPlatform(v yamlfile.Value) Platform {
	fields := v.Fields("cold_start", "exec", "cpu_share", "concurrency", "metrics_lag", "timeout")
	return Platform{
		Profile: timing.Profile{
			ColdStart: distribution(fields.Get("cold_start"), time.Second, 0),
			Exec:      distribution(fields.Get("exec"), 100*time.Millisecond, ShortestExec),
			CPUShare:  cpuShare(fields.Get("cpu_share")),
		},
		Concurrency: count(fields.Get("concurrency"), control.DefaultSlots, MaxConcurrency),
		MetricsLag:  wholeSeconds(fields.Get("metrics_lag"), 0, 10*time.Minute),
		Timeout:     duration(fields.Get("timeout"), usualTimeout, ShortestTimeout, LongestTimeout),
	}
}

func cpuShare(v yamlfile.Value) float64 {
	if !v.Given() {
		return 0
	}
	return number(v, LeastCPUShare, MostCPUShare)
}
