package handlers

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/thaw/thaw/functions/server"
)

const maxJSONDepth = 200

// parseJSON returns the value at ?path=, or without one a count of the document's values.
func parseJSON(in server.Input) (server.Job, error) {
	trimmed, err := text(in.Body)
	if err != nil {
		return server.Job{}, err
	}
	// Leading blank lines stay, so that an error gives the line that the user's editor shows.
	document := bytes.TrimPrefix(in.Body, byteOrderMark)
	if len(trimmed) == 0 {
		document = sampleDocument()
	}
	path := in.Query.Get("path")
	// At worst the document is one string: in the decoder's buffer, which doubles, and copied twice.
	memory := 5*len(document) + 128<<10
	return server.Job{Memory: memory, Run: func(ctx context.Context) (server.Output, error) {
		result, err := queryJSON(ctx, document, path)
		return server.Output{ContentType: jsonType, Body: append(result, '\n')}, err
	}}, nil
}

func queryJSON(ctx context.Context, document []byte, path string) ([]byte, error) {
	walker := jsonWalker{decoder: json.NewDecoder(interruptible(ctx, document)), path: strings.Split(path, ".")}
	walker.decoder.UseNumber()
	err := walker.value(0, path != "")
	if _, tooDeep := errors.AsType[*server.Error](err); tooDeep || ctx.Err() != nil {
		return nil, errors.Join(err, ctx.Err())
	}
	if err != nil || len(bytes.Trim(document[walker.decoder.InputOffset():], jsonSpace)) > 0 {
		return nil, syntaxError(document)
	}
	if path == "" {
		return json.Marshal(walker.counts)
	}
	if walker.end == 0 {
		return nil, server.BadInput("the document has no value at path %.100q", path)
	}
	value := bytes.TrimLeft(document[walker.start:walker.end], jsonSpace+",:")
	return append(make([]byte, 0, len(value)+1), value...), nil
}

const jsonSpace = " \t\r\n"

// syntaxError scans a bad document again, because the offsets in a Decoder's errors do not count
// from its start.
func syntaxError(document []byte) error {
	err := json.Unmarshal(document, new(struct{}))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(document[:max(syntax.Offset-1, 0)], []byte("\n"))
		return server.BadInput("invalid JSON on line %d: %v", line, syntax)
	}
	return server.BadInput("invalid JSON")
}

type jsonCounts struct {
	Objects  int `json:"objects"`
	Arrays   int `json:"arrays"`
	Strings  int `json:"strings"`
	Numbers  int `json:"numbers"`
	Booleans int `json:"booleans"`
	Nulls    int `json:"nulls"`
	Depth    int `json:"depth"`
}

// jsonWalker parses token by token, since a tree of tiny values takes dozens of times their text.
type jsonWalker struct {
	decoder    *json.Decoder
	path       []string
	counts     jsonCounts
	start, end int64 // where the value at path lies; end is 0 if nowhere
}

// value reads one value. onPath says that the first depth steps of the path lead to it.
func (w *jsonWalker) value(depth int, onPath bool) error {
	if onPath {
		w.end = 0 // of duplicate keys, the last counts
	}
	start := w.decoder.InputOffset()
	token, err := w.decoder.Token()
	switch token := token.(type) {
	case json.Delim:
		err = w.members(token, depth, onPath && depth < len(w.path))
	case string:
		w.counts.Strings++
	case json.Number:
		w.counts.Numbers++
	case bool:
		w.counts.Booleans++
	default:
		w.counts.Nulls++
	}
	if onPath && depth == len(w.path) {
		w.start, w.end = start, w.decoder.InputOffset()
	}
	return err
}

func (w *jsonWalker) members(opening json.Delim, depth int, onPath bool) error {
	if depth == maxJSONDepth {
		return server.TooLarge("the document is nested over %d deep", maxJSONDepth)
	}
	w.counts.Depth = max(w.counts.Depth, depth+1)
	isObject := opening == '{'
	if isObject {
		w.counts.Objects++
	} else {
		w.counts.Arrays++
	}
	for index := 0; w.decoder.More(); index++ {
		var step json.Token
		if isObject {
			var err error
			if step, err = w.decoder.Token(); err != nil {
				return err
			}
		} else if onPath {
			step = strconv.Itoa(index)
		}
		if err := w.value(depth+1, onPath && step == w.path[depth]); err != nil {
			return err
		}
	}
	_, err := w.decoder.Token()
	return err
}

func sampleDocument() []byte {
	orders := make([]string, 50)
	for i := range orders {
		orders[i] = fmt.Sprintf(`{"id":%d,"paid":%t,"note":null,"items":[{"sku":"A-%d","price":%d.5}]}`, i, i%2 == 0, i, i)
	}
	return []byte(`{"orders":[` + strings.Join(orders, ",") + `]}`)
}
