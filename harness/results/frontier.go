package results

import "github.com/thaw/thaw/harness/measure"

// Curve is one arm's policy at each value of its main setting.
type Curve struct {
	// Policy is the arm's SPEC as typed.
	Policy string `json:"policy"`
	// Key is the setting that was swept. A policy with none has one point.
	Key string `json:"key,omitempty"`
	// Points are in order of idle memory, and include the arm's own.
	Points []Point `json:"points"`
}

// Point is one simulation of a sweep.
type Point struct {
	// Policy is a SPEC that reproduces it.
	Policy string `json:"policy"`
	// Value is the swept setting's, and is empty for an arm that left it to the functions' labels.
	Value string `json:"value,omitempty"`
	measure.Measures
}
