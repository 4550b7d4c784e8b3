package handlers

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestJSONPaths(t *testing.T) {
	const document = "\ufeff" + `{"a": {"b": [10, {"c" : "x,y"}, 12345678901234567890e400]}, "d": {"e": 1}, "d": null}` + "\r\n"
	for path, want := range map[string]string{
		"a.b.0":   `10`,
		"a.b.1":   `{"c" : "x,y"}`,
		"a.b.1.c": `"x,y"`,
		"a.b.2":   `12345678901234567890e400`,
		"d":       `null`,
		"":        `{"objects":4,"arrays":1,"strings":1,"numbers":3,"booleans":0,"nulls":1,"depth":4}`,
	} {
		if got := (call{name: "json-parser", body: document, query: "path=" + path}).want(t, 200, ""); got != want+"\n" {
			t.Errorf("path %q: got %q, want %q", path, got, want)
		}
	}
	for _, path := range []string{"b", "a.b.3", "a.b.0.0", "d.e"} {
		call{name: "json-parser", body: document, query: "path=" + path}.want(t, 400, "no value at path")
	}
}

func TestJSONErrorsNameTheLine(t *testing.T) {
	call{name: "json-parser", body: "\n{\n\"a\": 1,\n}"}.want(t, 400, "line 4: invalid character '}'")
	call{name: "json-parser", body: "{}\n{}"}.want(t, 400, "line 2")
	call{name: "json-parser", body: "[1,"}.want(t, 400, "unexpected end")
}

func TestJSONDepth(t *testing.T) {
	nested := func(depth int) call {
		return call{name: "json-parser", body: strings.Repeat("[", depth) + strings.Repeat("]", depth)}
	}
	nested(maxJSONDepth).want(t, 200, `"depth":200`)
	nested(maxJSONDepth+1).want(t, 413, "nested over 200")
	nested(100_000).want(t, 413, "nested over 200")
}

func TestJSONAcceptsExactlyWhatIsValid(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"{", "}", "[", "]", "[", "]", ",", ":", `"a"`, `"a":`, "1", "null", "{}", "[]", `"`})
	rapid.Check(t, func(t *rapid.T) {
		for _, tokens := range rapid.SliceOfN(rapid.SliceOfN(pieces, 1, 7), 30, 30).Draw(t, "documents") {
			c := call{name: "json-parser", body: strings.Join(tokens, " ")}
			if json.Valid([]byte(c.body)) {
				c.want(t, 200, "depth")
			} else {
				c.want(t, 400, "invalid JSON on line 1")
			}
		}
	})
}
