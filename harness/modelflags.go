package harness

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/thaw/thaw/harness/experiment"
	"github.com/thaw/thaw/harness/scenario"
	"github.com/thaw/thaw/harness/timing"
	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/openfaas"
)

// registerOverrides adds the flags that set the simulator's model.
func registerOverrides(set *pflag.FlagSet, o *experiment.Overrides) {
	set.Func("cold-start", "a replica's start-up `TIME`, such as 1s, huawei or lognormal:mean=2s,sd=1s (default 1s)", func(text string) (err error) {
		o.ColdStart, err = timing.Parse(text, 0)
		return err
	})
	set.Func("exec", "a request's `TIME`, such as 100ms or exponential:mean=1s (default the trace's, else 100ms)", func(text string) (err error) {
		o.Exec, err = timing.Parse(text, scenario.ShortestExec)
		return err
	})
	set.Func("cpu-share", "the `CORES` that a request keeps busy; a lower CPU limit slows it", func(text string) (err error) {
		o.CPUShare, err = strconv.ParseFloat(text, 64)
		return within(err, o.CPUShare, scenario.LeastCPUShare, scenario.MostCPUShare)
	})
	set.Func("memory", "a replica's memory `LIMIT` (default the stack's or trace's, else 128Mi)", func(text string) error {
		limits, err := (&openfaas.Resources{Memory: text}).Parse()
		o.Limits.MemoryBytes = limits.MemoryBytes
		return given(text, err)
	})
	set.Func("memory-use", "the `AMOUNT` of memory that a replica uses, such as 20Mi; a policy that resizes needs it", func(text string) error {
		use, err := (&openfaas.Resources{Memory: text}).Parse()
		o.MemoryUse = use.MemoryBytes
		return given(text, err)
	})
	set.Func("cpu", "a replica's CPU `LIMIT`, such as 500m (default the stack's or trace's, else none)", func(text string) error {
		limits, err := (&openfaas.Resources{CPU: text}).Parse()
		o.Limits.MilliCPU = limits.MilliCPU
		return given(text, err)
	})
	set.Func("concurrency", "the `N` requests that fill a replica with no max_inflight (default 10)", func(text string) (err error) {
		o.Concurrency, err = strconv.Atoi(text)
		return within(err, o.Concurrency, 1, scenario.MaxConcurrency)
	})
	set.Func("timeout", "the longest `TIME` that a request may wait, and then run (default 60s)", func(text string) (err error) {
		o.Timeout, err = durations.Parse(text)
		return within(err, o.Timeout, scenario.ShortestTimeout, scenario.LongestTimeout)
	})
}

func given(text string, unreadable error) error {
	if text == "" {
		return errors.New("want a quantity")
	}
	return unreadable
}

func within[T ~int | ~int64 | ~float64](unreadable error, value, least, most T) error {
	if unreadable == nil && value >= least && value <= most {
		return nil
	}
	return fmt.Errorf("want from %v to %v", least, most)
}
