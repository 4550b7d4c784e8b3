package agentd

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/loop"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/guard"
	"github.com/thaw/thaw/internal/installation"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/stack"
)

const (
	// resizePatience leaves most of a tick for scaling.
	resizePatience = 250 * time.Millisecond
	// off, as an address, serves nothing.
	off = "off"
	// Less history teaches nothing, and more would hold up the start for little.
	shortestHistory, longestHistory = time.Hour, 90 * durations.Day
)

var defaultListen = "127.0.0.1:8083"

type flags struct {
	site                         installation.Flags
	policy, stack, state, listen string
	memoryBudget, history        string
	logFormat, logLevel          string
	metricsLag                   time.Duration
	all, dryRun                  bool
}

func (f *flags) register(set *pflag.FlagSet) {
	set.SortFlags = false
	f.site.Register(set)
	set.DurationVar(&f.metricsLag, "metrics-lag", 0, "how late the metrics show a request")
	set.StringVar(&f.policy, "policy", "thaw", "the policy's `SPEC`; see 'thaw policies'")
	set.BoolVar(&f.all, "all", false, "scale every function")
	set.BoolVar(&f.dryRun, "dry-run", false, "change nothing, and compare the policy with what really happens")
	set.StringVar(&f.memoryBudget, "memory-budget", "", "the most memory for the managed functions' replicas, as a `SIZE` such as 4Gi")
	set.StringVar(&f.stack, "stack", "", "resize on a real OpenFaaS by redeploying from this stack `FILE`")
	set.StringVar(&f.state, "state", "", "keep what is learned in this `DIR` (default $STATE_DIRECTORY, or one under ~/.local/state/thaw)")
	set.StringVar(&f.history, "history", "7d", "with --prometheus, first learn from this `DURATION` of the past; 0 for none")
	set.StringVar(&f.listen, "listen", defaultListen, "serve /healthz, /readyz, /status and /metrics at this `ADDR`, or "+off)
	set.StringVar(&f.logFormat, "log-format", "text", "log in this `FORMAT`: text or json")
	set.StringVar(&f.logLevel, "log-level", "info", "log from this `LEVEL` up: debug, info, warn or error")
}

func (f *flags) logger(to io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(f.logLevel)) != nil {
		return nil, fmt.Errorf("--log-level is %q; want debug, info, warn or error", f.logLevel)
	}
	options := &slog.HandlerOptions{Level: min(level, slog.LevelError)}
	switch strings.ToLower(f.logFormat) {
	case "text":
		return slog.New(slog.NewTextHandler(to, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(to, options)), nil
	}
	return nil, fmt.Errorf("--log-format is %q; want text or json", f.logFormat)
}

// daemon checks the flags and reads the files that they name. It makes no connection, and writes nothing.
func (f *flags) daemon(set *pflag.FlagSet, kinds []policy.Kind) (*daemon, error) {
	if f.site.Gateway == "" || len(f.site.Metrics) == 0 && f.site.Prometheus == "" {
		return nil, errors.New("--gateway is required, with --metrics or --prometheus; see 'agentd --help'")
	}
	d := &daemon{
		Config: loop.Config{Only: openfaas.Status.Lasting, All: f.all, DryRun: f.dryRun, Slots: control.DefaultSlots, Patience: resizePatience},
		lag:    policy.SecondsIn(f.metricsLag), stateDir: f.state, listen: f.listen, mustListen: set.Changed("listen"),
	}
	var problems []error
	check := func(err error) { problems = append(problems, err) }
	var err error
	d.spec, err = policy.ParseSpec(f.policy, kinds)
	check(errors.Join(err, d.spec.CheckRunnable()))
	d.site, err = f.site.Open()
	check(err)
	if f.metricsLag < 0 {
		check(fmt.Errorf("--metrics-lag is %v; it cannot be negative", f.metricsLag))
	}
	if f.stack != "" {
		d.Stack, err = stack.LoadDeployed(f.stack)
		check(err)
	}
	if f.state == "" && set.Changed("state") {
		check(errors.New("--state is empty; name a folder, or leave the flag out"))
	}
	if f.listen != off {
		if _, _, err := guard.SplitListen(f.listen); err != nil {
			check(fmt.Errorf("--listen is %q; want a host and a port, such as %s, or %s", f.listen, defaultListen, off))
		}
	}
	d.MemoryBudget, err = f.budget()
	check(err)
	d.history, err = f.historyLength(set.Changed("history"))
	check(err)
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	d.Gateway, d.Namespaces, d.Demand, d.Needs = d.site.Gateway, d.site.Namespaces, d.site.NewDemand(), d.spec.Kind.Needs
	return d, nil
}

func (f *flags) budget() (int64, error) {
	budget, err := (&openfaas.Resources{Memory: f.memoryBudget}).Parse()
	if err != nil {
		return 0, fmt.Errorf("--memory-budget: %w", err)
	}
	return budget.MemoryBytes, nil
}

func (f *flags) historyLength(asked bool) (time.Duration, error) {
	length, err := durations.Parse(f.history)
	switch {
	case err != nil || length != 0 && (length < shortestHistory || length > longestHistory):
		return 0, fmt.Errorf("--history is %q; want a duration from %s to %s, or 0 for none",
			f.history, durations.Format(shortestHistory), durations.Format(longestHistory))
	case f.site.Prometheus != "":
		return length, nil
	case asked && length > 0:
		return 0, errors.New("--history needs --prometheus, since a gateway's own metrics hold no past")
	}
	return 0, nil
}
