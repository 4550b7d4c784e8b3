package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/thaw/thaw/harness/results"
)

// failuresNoted is how many kinds of failure a report gives for each arm.
const failuresNoted = 3

// allFailed keeps a comparison from being drawn between policies that served nothing.
func allFailed(requests []results.Request) error {
	if len(requests) == 0 || slices.ContainsFunc(requests, func(r results.Request) bool { return !r.Failed && !r.Unsent }) {
		return nil
	}
	return errors.New("no request succeeded; the first got " + requests[0].Error)
}

// failureNotes give the commonest kinds of failure, each with its first error.
func failureNotes(policy string, requests []results.Request) []string {
	type kind struct {
		function string
		code     uint16
	}
	counts, first := map[kind]int{}, map[kind]int{}
	for i, request := range requests {
		if request.Failed || request.Unsent {
			k := kind{request.Function, request.Code}
			if counts[k]++; counts[k] == 1 {
				first[k] = i
			}
		}
	}
	kinds := slices.SortedFunc(maps.Keys(counts), func(a, b kind) int { return cmp.Or(counts[b]-counts[a], first[a]-first[b]) })
	var notes []string
	for _, k := range kinds[:min(len(kinds), failuresNoted)] {
		notes = append(notes, fmt.Sprintf("Under %s, %d of the requests to %s ended like this: %s",
			policy, counts[k], k.function, requests[first[k]].Error))
	}
	return notes
}
