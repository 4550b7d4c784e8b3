package scenario

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/thaw/thaw/internal/stack"
)

// SchemaFile is the name under which a Starter looks for the JSON Schema beside it.
const SchemaFile = "scenario.schema.json"

const starter = `# yaml-language-server: $schema=./%s
version: 1

# Each gets an empty POST. To send something else, replace its name with a mapping.
functions:
  - %s
  # - {name: %s, method: PUT, path: /orders, payload: '{"id": 1}'}

# Made-up traffic: calls at random. To replay your own instead, run with --trace FILE.
arrivals:
  pattern: poisson
  mean_gap: 10m
  duration: 6h

# Simulated traffic that each policy learns from first. It is not scored.
history: 2d

# The first is the baseline. 'thaw policies' lists the others.
policies:
  - openfaas-rps
  - histogram
  - thaw

# A missed threshold makes the exit status 3, which fails a CI job.
thresholds:
  - {measure: failed, max: 0}
  # - {policy: thaw, measure: cold_starts, max_ratio: 1}
`

// Starter is the text of a first scenario for a stack, to be edited.
func Starter(from *stack.Stack) []byte {
	var names []string
	for _, function := range from.Functions {
		// This never fails, and quotes a name such as null.
		name, _ := yaml.Marshal(function.Service)
		names = append(names, strings.TrimSpace(string(name)))
	}
	return fmt.Appendf(nil, starter, SchemaFile, strings.Join(names, "\n  - "), names[0])
}
