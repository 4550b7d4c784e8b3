package results

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
)

// JSON is the text of summary.json, ending in a newline. Lists are never null.
func (s Summary) JSON() ([]byte, error) {
	var text bytes.Buffer
	if err := s.WriteJSON(&text); err != nil {
		return nil, err
	}
	return text.Bytes(), nil
}

// WriteJSON streams the text of summary.json. Each function takes one line, because a trace has tens
// of thousands, and indenting costs several times as much as encoding.
func (s Summary) WriteJSON(w io.Writer) error {
	arms := s.Arms
	s.Format, s.Arms = Format, append([]Arm{}, arms...)
	for i := range s.Arms {
		s.Arms[i].Functions = []Function{}
	}
	outline, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return fmt.Errorf("encode the summary: %w", err)
	}
	// No text can pass for this key, since its quotes would be escaped.
	parts := bytes.SplitAfter(outline, []byte(`"functions": [`))

	out := bufio.NewWriter(w)
	for i, arm := range arms {
		fmt.Fprintf(out, "%s", parts[i])
		if err := writeFunctions(out, arm.Functions); err != nil {
			return fmt.Errorf("encode the summary: %w", err)
		}
	}
	fmt.Fprintf(out, "%s\n", parts[len(arms)])
	return out.Flush()
}

func writeFunctions(out io.Writer, functions []Function) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	for i := range functions {
		line.WriteString("\n        ")
		if err := encoder.Encode(&functions[i]); err != nil {
			return err
		}
		if i == len(functions)-1 {
			line.WriteString("      ")
		} else {
			line.Truncate(line.Len() - len("\n"))
			line.WriteByte(',')
		}
		if _, err := line.WriteTo(out); err != nil {
			return err
		}
	}
	return nil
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
