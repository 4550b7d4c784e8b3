package scenario

import (
	"net/http"
	"path/filepath"

	"github.com/thaw/thaw/harness/workload"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/stack"
	"github.com/thaw/thaw/internal/suggest"
	"github.com/thaw/thaw/internal/yamlfile"
	"github.com/thaw/thaw/scenarios"
)

const (
	maxPayloadBytes  = 16 << 20
	maxPayloadsBytes = 64 << 20
)

// Select returns the stack's function for each of the scenario's, in the same order, with the scenario's overrides.
// If the scenario lists none, Select first fills Functions with all of the stack's.
func (s *Scenario) Select(from *stack.Stack) ([]stack.Function, error) {
	var names []string
	byName := map[string]stack.Function{}
	for _, function := range from.Functions {
		names = append(names, function.Service)
		byName[function.Service] = function
	}
	file := &yamlfile.File{Name: s.File}
	if s.wholeStack {
		s.Functions = nil
		for _, name := range names {
			s.Functions = append(s.Functions, s.plainFunction(name, s.arrivalsLine))
		}
		s.checkTraffic(file)
	}
	var selected []stack.Function
	for _, wanted := range s.Functions {
		function, found := byName[wanted.Name]
		if !found && s.builtin {
			file.Failf(wanted.Line, "the built-in scenario %s calls the sample function %q, which is not in %s; "+
				"to call your own functions, write a scenario file with your arrivals and no functions list (see docs/scenarios.md)",
				s.Name, wanted.Name, from.File)
			break
		} else if !found {
			file.Failf(wanted.Line, "function %q is not in %s; %s", wanted.Name, from.File, suggest.Hint(wanted.Name, names))
		}
		if err := wanted.overrides.apply(&function.Settings); found && err != nil {
			file.Failf(wanted.Line, "function %q, with its labels in %s: %v", wanted.Name, from.File, err)
		}
		selected = append(selected, function)
	}
	if err := file.Err(); err != nil {
		return nil, err
	}
	return selected, nil
}

// plainFunction is a function of which the scenario says nothing but its name.
func (s *Scenario) plainFunction(name string, line int) Function {
	function := Function{Name: name, Line: line, Request: workload.Request{Method: http.MethodPost}}
	if payload, known := scenarios.SamplePayloads[name]; known && s.samplePayloads {
		function.Request.Body = []byte(payload)
	}
	return function
}

func (s *Scenario) readFunctions(v yamlfile.Value) []Function {
	var functions []Function
	lines := map[string]int{}
	payloadBytes := 0
	for _, item := range items(v, stack.MaxFunctions) {
		function := s.readFunction(item)
		if first, repeated := lines[function.Name]; repeated && function.Name != "" {
			item.Failf("function %s is listed twice; it is first on line %d", yamlfile.Quote(function.Name), first)
		}
		lines[function.Name] = item.Line
		if payloadBytes += len(function.Request.Body); payloadBytes > maxPayloadsBytes {
			item.Failf("the payloads together are larger than the limit of %d MiB", maxPayloadsBytes>>20)
			break
		}
		functions = append(functions, function)
	}
	return functions
}

func (s *Scenario) readFunction(item yamlfile.Value) Function {
	if !item.IsMapping() {
		return s.namedFunction(item)
	}
	fields := item.Fields("name", "payload", "payload_file", "method", "path", "headers", "arrivals", "limits", "max_replicas")
	function := s.namedFunction(fields.Need("name"))
	function.own = readArrivals(fields.Get("arrivals"), s.Platform)
	function.overrides = readOverrides(fields.Get("limits"), fields.Get("max_replicas"))
	request := &function.Request
	if method := oneOf(fields.Get("method"), methods); method != "" {
		request.Method = method
	}
	request.Path = readPath(fields.Get("path"))
	request.Header = readHeaders(fields.Get("headers"))
	payload, file := fields.Get("payload"), fields.Get("payload_file")
	if payload.Given() && file.Given() {
		file.Failf("give payload or payload_file, not both")
	} else if text, ok := payload.Text(); ok {
		request.Body = []byte(text)
	} else if path, ok := file.Text(); ok {
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(s.File), path)
		}
		var err error
		if request.Body, err = yamlfile.Read(path, maxPayloadBytes); err != nil {
			file.Failf("cannot read payload_file %.4096q: %v", path, err)
		}
	}
	return function
}

func (s *Scenario) namedFunction(v yamlfile.Value) Function {
	name, ok := v.Text()
	if err := openfaas.CheckName(name); ok && err != nil {
		v.Failf("function %v", err)
	}
	return s.plainFunction(name, v.Line)
}
