package handlers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/thaw/thaw/functions/server"
)

var names = []string{
	"hello-world", "fibonacci", "image-resizer", "json-parser", "matrix-multiplication",
	"string-reverser", "sort-list", "generate-uuids", "http-fetcher", "prime-checker",
}

// call is one invocation, without the HTTP server.
type call struct{ name, body, query, allow string }

func (c call) plan() (server.Job, error) {
	env := map[string]string{"function": c.name, "fetch_allow": c.allow}
	function, err := Select(func(key string) string { return env[key] })
	query, queryErr := url.ParseQuery(c.query)
	if err := cmp.Or(err, queryErr); err != nil {
		return server.Job{}, err
	}
	return function.Plan(server.Input{Body: []byte(c.body), Query: query})
}

func (c call) run(ctx context.Context) (status int, answer string) {
	job, err := c.plan()
	var output server.Output
	if err == nil {
		output, err = job.Run(ctx)
	}
	if known, ok := errors.AsType[*server.Error](err); ok {
		return known.Status, known.Cause
	} else if err != nil {
		return http.StatusInternalServerError, err.Error()
	}
	return http.StatusOK, string(output.Body)
}

func (c call) want(t rapid.TB, status int, part string) string {
	t.Helper()
	got, answer := c.run(context.Background())
	if got != status || !strings.Contains(answer, part) {
		t.Fatalf("%s?%s of %.60q: got %d %.200q, want %d with %q", c.name, c.query, c.body, got, answer, status, part)
	}
	return answer
}

func TestAnswers(t *testing.T) {
	for _, test := range []struct {
		name, body string
		status     int
		part       string
	}{
		{"hello-world", "", 200, "Hello, World\n"},
		{"fibonacci", "", 200, "75025\n"},
		{"fibonacci", "0", 200, "0\n"},
		{"fibonacci", "\ufeff 30\r\n", 200, "832040\n"},
		{"fibonacci", "46", 413, "the limit is 45"},
		{"fibonacci", strings.Repeat("9", 30), 413, "the limit is 45"},
		{"fibonacci", strings.Repeat("9", 30) + "x", 400, "whole number"},
		{"fibonacci", "-1", 400, "whole number from 0 to 45"},
		{"fibonacci", "2.5", 400, `"2.5"`},
		{"fibonacci", "\xff\xfe2\x005\x00", 400, "not UTF-8"},
		{"matrix-multiplication", "0", 200, "0x0 product sum to 0"},
		{"matrix-multiplication", "100", 200, "100x100"},
		{"matrix-multiplication", "1001", 413, "1000"},
		{"string-reverser", " añb世\n", 200, "世bña\n"},
		{"string-reverser", "e\u0301a", 200, "ae\u0301\n"},
		{"string-reverser", "\u0301a", 200, "a\u0301\n"},
		{"string-reverser", "a\xff", 400, "not UTF-8"},
		{"sort-list", "0", 200, "[]\n"},
		{"sort-list", "1000001", 413, "1000000"},
		{"generate-uuids", "100001", 413, "100000"},
		{"prime-checker", "", 200, "100000000003 is prime"},
		{"prime-checker", "1000000007\n", 200, "1000000007 is prime"},
		{"prime-checker", "1000006000009", 200, "divisible by 1000003"},
		{"prime-checker", "1000000000000000001", 413, "limit"},
		{"no-such", "", 500, "want one of fibonacci, "},
	} {
		call{name: test.name, body: test.body}.want(t, test.status, test.part)
	}
}

func TestEveryFunctionHasADefaultInput(t *testing.T) {
	for _, name := range names {
		if (call{name: name, body: " \n"}).want(t, 200, "") == "" {
			t.Errorf("%s answered nothing", name)
		}
	}
}

func TestLargestInputsFitTheBudgetAndStopWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []call{
		{name: "fibonacci", body: "45"},
		{name: "matrix-multiplication", body: "1000"},
		{name: "prime-checker", body: "999999999999999989"},
		{name: "sort-list", body: "1000000"},
		{name: "generate-uuids", body: "100000"},
		{name: "string-reverser", body: strings.Repeat("a", server.MaxBody)},
		{name: "json-parser", body: strings.Repeat("1", server.MaxBody)},
		{name: "image-resizer"},
		{name: "http-fetcher"},
	} {
		job, err := c.plan()
		if err != nil || job.Memory > server.MaxJobMemory {
			t.Fatalf("%s needs %d bytes: %v", c.name, job.Memory, err)
		}
		if _, err := job.Run(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v, want it cancelled", c.name, err)
		}
	}
}

func TestPrimesAgreeWithMathBig(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.Int64Range(0, 1e10).Draw(t, "n")
		verdict := " is not prime"
		if big.NewInt(n).ProbablyPrime(0) {
			verdict = " is prime"
		}
		call{name: "prime-checker", body: fmt.Sprint(n)}.want(t, 200, fmt.Sprint(n, verdict))
	})
}

func TestMultiply(t *testing.T) {
	got, err := multiply(t.Context(), []int32{1, 2, 3, 4}, []int32{5, 6, 7, 8}, 2)
	if want := []int32{19, 22, 43, 50}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestReverseAgreesWithSlices(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		runes := rapid.SliceOfN(rapid.RuneFrom(nil, unicode.Letter, unicode.Symbol), 1, 50).Draw(t, "text")
		c := call{name: "string-reverser", body: string(runes)}
		slices.Reverse(runes)
		c.want(t, 200, string(runes)+"\n")
	})
}

func TestSortList(t *testing.T) {
	var list []int
	err := json.Unmarshal([]byte(call{name: "sort-list", body: "5000"}.want(t, 200, "")), &list)
	if err != nil || len(list) != 5000 || !slices.IsSorted(list) || len(slices.Compact(list)) < 4900 {
		t.Errorf("want 5000 varied numbers in order, got %d: %v", len(list), err)
	}
}

func TestUUIDsAreDistinctAndOfVersion4(t *testing.T) {
	var ids []string
	err := json.Unmarshal([]byte(call{name: "generate-uuids", body: "100"}.want(t, 200, "")), &ids)
	slices.Sort(ids)
	if err != nil || len(slices.Compact(slices.Clone(ids))) != 100 {
		t.Fatalf("want 100 distinct UUIDs, got %v: %v", ids, err)
	}
	form := regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)
	for _, id := range ids {
		if !form.MatchString(id) {
			t.Errorf("%q is not a UUID of version 4", id)
		}
	}
}

func BenchmarkDefaultInput(b *testing.B) {
	for _, name := range names {
		b.Run(name, func(b *testing.B) {
			function, err := Select(func(key string) string { return map[string]string{"function": name}[key] })
			if err != nil {
				b.Fatal(err)
			}
			b.ReportAllocs()
			for b.Loop() {
				job, err := function.Plan(server.Input{})
				if err != nil {
					b.Fatal(err)
				}
				if _, err := job.Run(b.Context()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
