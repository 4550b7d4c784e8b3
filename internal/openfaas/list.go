package openfaas

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"sync"
)

// UnreadableError says that a list lacks some functions, since their statuses could not be decoded.
type UnreadableError struct {
	// Functions have only a name and a namespace, where even those could be read. They are still deployed.
	Functions []Status
	// Cause is the first function's.
	Cause error
}

func (e *UnreadableError) Error() string {
	return fmt.Sprintf("%d of the functions cannot be read, such as %.80q: %v", len(e.Functions), e.Functions[0].Name, e.Cause)
}

var (
	errNotAList = errors.New("it is not a whole JSON list of functions")
	listBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
)

// lists decodes lists of functions. From one to the next little changes but counts, so it splits each entry into
// its counts and its definition, and decodes only what differs from the last list.
type lists struct {
	mu sync.Mutex
	// known holds each namespace's entries by the text of their definitions.
	known map[string]map[string]*listEntry
	round uint64
	// definition and counts are JSON objects that between them hold the current entry's members.
	definition, counts []byte
}

type listEntry struct {
	status Status
	counts []byte
	round  uint64
}

func (l *lists) read(namespace string, answer io.Reader) ([]Status, error) {
	text := listBuffers.Get().(*bytes.Buffer)
	defer listBuffers.Put(text)
	text.Reset()
	if _, err := text.ReadFrom(answer); err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.known == nil {
		l.known = map[string]map[string]*listEntry{}
	}
	if l.known[namespace] == nil {
		l.known[namespace] = map[string]*listEntry{}
	}
	return l.decode(l.known[namespace], bytes.TrimSpace(text.Bytes()))
}

func (l *lists) decode(known map[string]*listEntry, text []byte) ([]Status, error) {
	l.round++
	defer maps.DeleteFunc(known, func(_ string, entry *listEntry) bool { return entry.round != l.round })
	if string(text) == "null" {
		return nil, nil
	}
	if len(text) < 2 || text[0] != '[' || text[len(text)-1] != ']' {
		return nil, errNotAList
	}
	functions := make([]Status, 0, len(known))
	var unreadable UnreadableError
	for rest := skipSpace(text[1:]); len(rest) > 1; {
		length := l.split(rest)
		if length < 0 {
			return nil, errNotAList
		}
		entry := rest[:length]
		if status, err := l.status(known); err == nil {
			functions = append(functions, status)
		} else if !unreadable.add(entry, err) {
			return nil, err
		}
		if rest = skipSpace(rest[length:]); len(rest) > 1 && rest[0] == ',' {
			rest = skipSpace(rest[1:])
		} else if len(rest) != 1 {
			return nil, errNotAList
		}
	}
	if len(unreadable.Functions) > 0 {
		return functions, &unreadable
	}
	return functions, nil
}

// add reports whether the entry is JSON. If not, the rest of the list cannot be trusted either.
func (e *UnreadableError) add(entry []byte, cause error) bool {
	var named struct{ Name, Namespace string }
	if errors.As(json.Unmarshal(entry, &named), new(*json.SyntaxError)) {
		return false
	}
	if e.Cause == nil {
		e.Cause = cause
	}
	e.Functions = append(e.Functions, Status{Name: named.Name, Settings: Settings{Namespace: named.Namespace}})
	return true
}

// status decodes the entry that was last split.
func (l *lists) status(known map[string]*listEntry) (Status, error) {
	entry := known[string(l.definition)]
	if entry == nil {
		entry = new(listEntry)
		if err := json.Unmarshal(l.definition, &entry.status); err != nil {
			return Status{}, err
		}
		entry.status.dropZeros()
		known[string(l.definition)] = entry
	}
	if s := &entry.status; !bytes.Equal(entry.counts, l.counts) {
		s.Replicas, s.AvailableReplicas, s.InvocationCount, s.Usage, entry.counts = 0, 0, 0, nil, entry.counts[:0]
		if err := json.Unmarshal(l.counts, s); err != nil {
			return Status{}, err
		}
		entry.counts = append(entry.counts, l.counts...)
	}
	entry.round = l.round
	return entry.status, nil
}

// split shares out the members of the object that text begins with, and returns its length, or -1.
// It finds only their bounds, and leaves the rest of the syntax to encoding/json.
func (l *lists) split(text []byte) int {
	if text[0] != '{' {
		return -1
	}
	l.definition, l.counts = append(l.definition[:0], '{'), append(l.counts[:0], '{')
	for start := 1; ; {
		length := memberLength(text[start:])
		if length < 0 {
			return -1
		}
		member, part := skipSpace(text[start:start+length]), &l.definition
		if isCount(member) {
			part = &l.counts
		}
		if len(*part) > 1 {
			*part = append(*part, ',')
		}
		*part = append(*part, member...)
		if start += length + 1; text[start-1] == '}' {
			l.definition, l.counts = append(l.definition, '}'), append(l.counts, '}')
			return start
		}
	}
}

// isCount ignores case, as encoding/json does.
func isCount(member []byte) bool {
	for _, key := range [...]string{`"replicas"`, `"availableReplicas"`, `"invocationCount"`, `"usage"`} {
		if len(member) > len(key) && member[len(key)-1] == '"' && strings.EqualFold(string(member[:len(key)]), key) {
			return true
		}
	}
	return false
}

// memberLength finds the comma or brace that ends an object's member, or returns -1.
func memberLength(text []byte) int {
	for at, depth := 0, 0; at < len(text); at++ {
		switch c := text[at]; {
		case c == '"':
			for at++; at < len(text) && text[at] != '"'; at++ {
				if text[at] == '\\' {
					at++
				}
			}
		case depth == 0 && (c == ',' || c == '}'):
			return at
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return -1
}

func skipSpace(text []byte) []byte {
	for len(text) > 0 && (text[0] == ' ' || text[0] == '\n' || text[0] == '\t' || text[0] == '\r') {
		text = text[1:]
	}
	return text
}
