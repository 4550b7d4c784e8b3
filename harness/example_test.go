package harness_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness"
	"github.com/thaw/thaw/harness/results"
)

// linger keeps one replica for a fixed time after each request.
type linger struct {
	idle  policy.Seconds
	until policy.Time
}

func (l *linger) Decide(seen policy.Observation) policy.Decision {
	if seen.Active() {
		l.until = seen.Now + l.idle
	}
	if seen.Now < l.until {
		return policy.Decision{Replicas: 1, Next: l.until}
	}
	return policy.Decision{Replicas: 0, Next: policy.Never}
}

func (l *linger) Reason() string {
	return fmt.Sprintf("keeps a replica for %v after a request", l.idle.Duration())
}

var lingerKind = policy.Kind{
	Name:    "linger",
	Summary: "Keeps one replica for a fixed time",
	Keys:    []policy.Key{{Name: "idle", Default: "10m", Help: "how long"}},
	New: func(options *policy.Options) policy.Policy {
		idle := policy.SecondsIn(options.Duration("idle"))
		return policy.Func(func(policy.Function) policy.Scaler { return &linger{idle: idle} })
	},
}

// A command of your own would pass os.Args[1:] and os.Stdout, and exit with the status.
func ExampleMain() {
	out, _ := os.MkdirTemp("", "thaw-example")
	defer os.RemoveAll(out)
	args := []string{"simulate", "sequential", "--policy", "linger", "--policy", "linger:idle=40m", "--json", "--out", out}
	var printed bytes.Buffer
	status := harness.Main(context.Background(), args, &printed, os.Stderr, lingerKind)

	var summary results.Summary
	fmt.Println(status, json.Unmarshal(printed.Bytes(), &summary))
	for _, arm := range summary.Arms {
		fmt.Println(arm.Policy, arm.ColdStarts)
	}
	// Output:
	// 0 <nil>
	// linger 50
	// linger:idle=40m 0
}
