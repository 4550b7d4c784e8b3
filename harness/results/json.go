package results

import (
	"encoding/json"
	"fmt"
)

// JSON is the text of summary.json, ending in a newline. Lists are never null.
func (s Summary) JSON() ([]byte, error) {
	s.Format = Format
	s.Arms = append([]Arm{}, s.Arms...)
	for i := range s.Arms {
		if s.Arms[i].Functions == nil {
			s.Arms[i].Functions = []Function{}
		}
	}
	text, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return nil, fmt.Errorf("encode the summary: %w", err)
	}
	return append(text, '\n'), nil
}

// MarshalJSON gives an unchecked threshold a null value and limit, since unknown is not zero.
func (c Check) MarshalJSON() ([]byte, error) {
	type fields Check
	stored := struct {
		fields
		Value *float64 `json:"value"`
		Limit *float64 `json:"limit"`
	}{fields: fields(c)}
	if c.Outcome != Unchecked {
		stored.Value, stored.Limit = &c.Value, &c.Limit
	}
	return json.Marshal(stored)
}
