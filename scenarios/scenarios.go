// Package scenarios holds the built-in scenarios, and what they send to the sample functions.
package scenarios

import "embed"

// Files has NAME.yaml for each built-in scenario.
//
//go:embed *.yaml
var Files embed.FS

// Schema is the JSON Schema of a scenario. It has the shape; the loader also checks how values go together.
//
//go:embed scenario.schema.json
var Schema []byte

// SamplePayloads are what sample_payloads sends, by function. The other sample functions need no input.
var SamplePayloads = map[string]string{
	"fibonacci":             "25",
	"json-parser":           `{"order":1042,"paid":true,"note":null,"items":[{"sku":"A-1","count":2,"price":9.5},{"sku":"B-7","count":1,"price":24}]}`,
	"matrix-multiplication": "100",
	"string-reverser":       "The quick brown fox jumps over the lazy dog",
	"sort-list":             "5000",
	"generate-uuids":        "100",
	"prime-checker":         "1000000007",
}
