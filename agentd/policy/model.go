package policy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// DecodeModel reads a model's JSON into file, once its "policy" and "format" have been found to be those wanted.
func DecodeModel(content []byte, policy string, format int, file any) error {
	// Some editors save a byte order mark.
	content = bytes.TrimPrefix(content, []byte("\ufeff"))
	var heading struct {
		Policy string
		Format int
	}
	switch err := json.Unmarshal(content, &heading); {
	case err != nil:
		return located(content, err)
	case heading.Policy == "" || heading.Format == 0:
		return errors.New(`not a model: it lacks "policy" or "format"`)
	case heading.Policy != policy:
		return fmt.Errorf("the model is for %q, not %s", heading.Policy, policy)
	case heading.Format != format:
		return fmt.Errorf("the model has format %d, and this version of Thaw reads format %d", heading.Format, format)
	}
	return located(content, json.Unmarshal(content, file))
}

func located(content []byte, err error) error {
	line := func(offset int64) int { return 1 + bytes.Count(content[:offset], []byte("\n")) }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: not a model's JSON: %w", line(syntax.Offset), err)
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("line %d: a model has no %s there", line(mistyped.Offset), mistyped.Value)
	}
	return err
}
