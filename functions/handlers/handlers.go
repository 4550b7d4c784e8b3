// Package handlers holds the ten functions of table 7.4 in Kosakov's thesis (2025).
package handlers

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/thaw/thaw/functions/server"
)

const jsonType = "application/json"

// Select returns the function that the environment variable "function" names.
func Select(getenv func(string) string) (server.Function, error) {
	fetcher, err := newFetcher(getenv("fetch_allow"))
	if err != nil {
		return server.Function{}, err
	}
	functions := map[string]server.Function{
		"hello-world":           {MaxBody: 1 << 20, Plan: helloWorld},
		"fibonacci":             ofNumber(25, 45, fibonacci),
		"image-resizer":         {MaxBody: server.MaxBody, Plan: resizeImage},
		"json-parser":           {MaxBody: server.MaxBody, Plan: parseJSON},
		"matrix-multiplication": ofNumber(100, 1000, multiplyMatrices),
		"string-reverser":       {MaxBody: server.MaxBody, Plan: reverseString},
		"sort-list":             ofNumber(5000, 1_000_000, sortList),
		"generate-uuids":        ofNumber(1000, 100_000, generateUUIDs),
		"http-fetcher":          {MaxBody: maxLine, Plan: fetcher.plan},
		"prime-checker":         ofNumber[uint64](100_000_000_003, 1e18, checkPrime),
	}
	name := getenv("function")
	function, ok := functions[name]
	if !ok {
		return function, fmt.Errorf("function=%q: want one of %s", name, strings.Join(slices.Sorted(maps.Keys(functions)), ", "))
	}
	return function, nil
}

func helloWorld(server.Input) (server.Job, error) {
	return server.Job{Run: func(context.Context) (server.Output, error) {
		return server.Text("Hello, World"), nil
	}}, nil
}

// checkpoint belongs in every long computation. It says when to give up, and yields so that a health
// check need not wait behind a full time slice of each running request.
func checkpoint(ctx context.Context) error {
	runtime.Gosched()
	return ctx.Err()
}
