package scenario

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/thaw/thaw/scenarios"
)

func compileSchema(t *testing.T, pointer string) *jsonschema.Schema {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource(SchemaFile, must(jsonschema.UnmarshalJSON(bytes.NewReader(scenarios.Schema)))); err != nil {
		t.Fatal(err)
	}
	return must(compiler.Compile(SchemaFile + "#" + pointer))
}

func wantVerdict(t *testing.T, schema *jsonschema.Schema, text string, valid bool) {
	t.Helper()
	var document any
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	bySchema := schema.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(must(json.Marshal(document))))))
	if _, byLoader := fromText(text); (bySchema == nil) != valid || (byLoader == nil) != valid {
		t.Errorf("%.500s\nshould be valid: %t\nthe schema says: %v\nthe loader says: %v", text, valid, bySchema, byLoader)
	}
}

func TestTheSchemaTakesEveryPublishedScenario(t *testing.T) {
	texts := []string{string(Starter(stackOf("a", "'null'", "'123'")))}
	for _, name := range Builtins() {
		texts = append(texts, string(must(Load(name)).Source))
	}
	for _, path := range must(filepath.Glob("../../examples/*/*.yaml")) {
		texts = append(texts, string(must(os.ReadFile(path))))
	}
	documented := 0
	for _, page := range append(must(filepath.Glob("../../docs/*.md")), "../../README.md") {
		for _, block := range regexp.MustCompile("(?s)```yaml.*?\n(.*?)```").FindAllStringSubmatch(string(must(os.ReadFile(page))), -1) {
			if strings.Contains("\n"+block[1], "\narrivals:") {
				texts, documented = append(texts, block[1]), documented+1
			}
		}
	}
	if documented == 0 {
		t.Error("the manual has no scenario")
	}
	schema := compileSchema(t, "")
	for _, text := range texts {
		wantVerdict(t, schema, text, true)
	}
}

// The loader lists what it knows when it meets a word that is like none of them.
func TestTheSchemaHasTheLoadersKeysAndWords(t *testing.T) {
	for pointer, text := range map[string]string{
		"":                      "qqqq: 1",
		"/definitions/function": "functions: [{qqqq: 1}]",
		"/definitions/function/properties/limits":   "functions: [{limits: {qqqq: 1}}]",
		"/definitions/function/properties/method":   "functions: [{method: qqqq}]",
		"/definitions/arrivals":                     "arrivals: {qqqq: 1}",
		"/definitions/arrivals/properties/pattern":  "arrivals: {pattern: qqqq}",
		"/definitions/threshold":                    "thresholds: [{qqqq: 1}]",
		"/definitions/threshold/properties/measure": "thresholds: [{measure: qqqq}]",
		"/definitions/platform":                     "platform: {qqqq: 1}",
	} {
		_, err := fromText(text)
		_, listed, _ := strings.Cut(fmt.Sprint(err), `"qqqq"; choose from `)
		listed, _, _ = strings.Cut(listed, "\n")
		part := compileSchema(t, pointer)
		got := slices.Collect(maps.Keys(part.Properties))
		if part.Enum != nil {
			for _, word := range part.Enum.Values {
				got = append(got, fmt.Sprint(word))
			}
		} else if part.AdditionalProperties != false {
			t.Errorf("#%s admits unknown keys", pointer)
		}
		if diff := cmp.Diff(slices.Sorted(strings.SplitSeq(listed, ", ")), slices.Sorted(slices.Values(got))); diff != "" {
			t.Errorf("#%s (-loader +schema):\n%s", pointer, diff)
		}
	}
}

func TestTheSchemaAndTheLoaderAgreeOnEachPatternsKeys(t *testing.T) {
	values := map[string]string{
		"runs": "2", "invocations": "3", "rate": "0.5", "every": "1h", "jitter": "1s",
		"max_invocations": "3", "ramp_up": "1m", "mean_gap": "1m", "duration": "1h",
	}
	schema := compileSchema(t, "")
	for pattern, own := range patternKeys {
		// toggled has the pattern's own keys, but for one that is taken away or added.
		toggled := func(other string) string {
			text := "arrivals:\n  pattern: " + pattern + "\n"
			for key, value := range values {
				if slices.Contains(own, key) != (key == other) {
					text += "  " + key + ": " + value + "\n"
				}
			}
			return text
		}
		wantVerdict(t, schema, toggled(""), true)
		for key := range values {
			wantVerdict(t, schema, toggled(key), slices.Contains(own, key) && (key == "jitter" || pattern == traced))
		}
	}
}

func TestTheSchemaAndTheLoaderAgreeOnValues(t *testing.T) {
	schema := compileSchema(t, "")
	const own = "{name: a, arrivals: {pattern: poisson, mean_gap: 1m, duration: 1h}}"
	wantVerdict(t, schema, "functions: ["+own+"]", true)
	wantVerdict(t, schema, "functions: ["+own+", b]", false)
	wantVerdict(t, schema, minimal+"functions: ["+own+"]", false)
	wantVerdict(t, schema, "name: a", false)
	for form, values := range map[string]struct{ good, bad string }{
		"version: %s":                         {`1 "1"`, "2 one"},
		"name: %s":                            {"a A_1.b 2026", "../a -a [a] " + strings.Repeat("a", maxNameBytes+1)},
		"sample_payloads: %s":                 {"true false", "maybe 1"},
		"history: %s":                         {"0 0s 90s 1h30m 1.5d1h 2w .5h", "24 -1h 1x 1h1d h ~"},
		"slo: %s":                             {"300ms 1µs 0.3s", "300 0.3"},
		"policies: %s":                        {"[a] [a,b]", "[] [a,a] a [[a]]"},
		"functions: %s":                       {"[a] [a-1,7]", "[] [a,a] [A] [a/b] a [{}]"},
		"functions: [{name: a, payload: %s}]": {"25 text true ''", "{} [1] ~"},
		"functions: [{name: a, path: %s}]":    {"/a '?b=c'", "a 1"},
		"functions: [{name: a, headers: {A: %s}}]":             {"b 1", "[b]"},
		"functions: [{name: a, limits: {cpu: %s}}]":            {"2 500m", "[2]"},
		"functions: [{name: a, max_replicas: %s}]":             {"1 1000", "0 1001 1.5"},
		"thresholds: [{measure: failed, max: %s}]":             {"0 0.5 1e15", "-1 2e15 1s"},
		"thresholds: [{measure: failed%s}]":                    {",max_ratio:\t1", ", ,max:\t1,max_ratio:\t1"},
		"platform: {cold_start: '%s'}":                         {"1s huawei exponential:mean=1s lognormal:mean=2s,sd=1s", "2 normal:mean=1s"},
		"platform: {cpu_share: %s}":                            {fmt.Sprint(LeastCPUShare, MostCPUShare), fmt.Sprint(LeastCPUShare/2, MostCPUShare+1)},
		"platform: {concurrency: %s}":                          {fmt.Sprint(1, MaxConcurrency), fmt.Sprint(0, MaxConcurrency+1)},
		"functions: [{name: a, payload_file: %s, payload: b}]": {"", "c"},
	} {
		for valid, list := range map[bool]string{true: values.good, false: values.bad} {
			for value := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ' ' }) {
				wantVerdict(t, schema, minimal+fmt.Sprintf(form, value), valid)
			}
		}
	}
}
