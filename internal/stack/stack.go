// Package stack reads OpenFaaS stack files as faas-cli does, but refuses the settings that it cannot honour.
package stack

import (
	"errors"
	"fmt"
	"os"

	"github.com/thaw/thaw"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/yamlfile"
)

// MaxFunctions is the most functions that a stack may have.
const MaxFunctions = 1000

// Stack is a validated stack file.
type Stack struct {
	File string
	// Functions are in the file's order. There is at least one.
	Functions []Function

	secretLines map[secretUse]int
}

// Function is what faas-cli would deploy, and where the stack describes it.
type Function struct {
	openfaas.Deployment
	Line int
	// Doubt is why faas-cli may have deployed something else, with the remedy. Only LoadDeployed sets it.
	Doubt string
}

// Find names the stack file in the working directory that faas-cli would take.
func Find() (string, error) {
	for _, name := range []string{"stack.yaml", "stack.yml"} {
		if _, err := os.Stat(name); err == nil {
			return name, nil
		}
	}
	return "", errors.New("there is no stack.yaml or stack.yml in this folder")
}

// Load reads a stack file, and the environment files that it names.
func Load(path string) (*Stack, error) { return load(path, reader{lookup: os.LookupEnv}) }

// LoadDeployed is Load for a stack that runs on a real OpenFaaS. It admits the settings that the
// embedded platform cannot honour, and gives each function its Doubt.
func LoadDeployed(path string) (*Stack, error) {
	return load(path, reader{lookup: os.LookupEnv, deployed: true})
}

func load(path string, r reader) (*Stack, error) {
	source, err := yamlfile.Read(path, yamlfile.MaxBytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r.parse(path, source)
}

// Parse is Load for a file that has been read.
func Parse(file string, source []byte) (*Stack, error) {
	return (&reader{lookup: os.LookupEnv}).parse(file, source)
}

// Builtin is the ten functions. No variable applies, since those that make deploy needs would change the image.
func Builtin() (*Stack, error) {
	r := reader{lookup: func(string) (string, bool) { return "", false }}
	return r.parse("the built-in stack (choose another with --stack)", thaw.Stack)
}

func (r *reader) parse(file string, source []byte) (*Stack, error) {
	text, err := yamlfile.Text(source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	r.file = &yamlfile.File{Name: file, NullIsEmpty: true}
	r.stack = &Stack{File: file, secretLines: map[secretUse]int{}}
	r.environmentFiles, r.unset = map[string]map[string]string{}, map[string]bool{}
	if filled := substitute(r.file, string(text), func(_ int, name string) string { return r.getenv(name) }); r.file.Err() == nil {
		root := r.file.Parse(filled)
		if r.file.Err() != nil {
			r.blameVariables(string(text))
		}
		r.read(root)
	}
	if err := errors.Join(r.file.Err(), r.otherFiles); err != nil {
		return nil, err
	}
	return r.stack, nil
}

type reader struct {
	lookup   func(variable string) (string, bool)
	deployed bool
	// unset holds the variables that the file uses and lookup lacks.
	unset map[string]bool

	file  *yamlfile.File
	stack *Stack
	// environmentFiles holds each file that has been read, and otherFiles what was wrong with them.
	environmentFiles map[string]map[string]string
	otherFiles       error
}

func (r *reader) getenv(name string) string {
	value, set := r.lookup(name)
	if !set {
		r.unset[name] = true
	}
	return value
}

func (r *reader) read(root yamlfile.Value) {
	top := root.Fields("version", "provider", "functions", "configuration", yamlfile.Extensions)
	version := top.Get("version")
	if text, _ := version.Text(); text != "" && text != "1.0" {
		version.Failf("version must be 1.0")
	}
	name := top.Need("provider").Fields("name", "gateway", yamlfile.Extensions).Need("name")
	if text, ok := name.Text(); ok && text != "openfaas" {
		name.Failf("the provider's name must be openfaas")
	}
	functions := top.Need("functions")
	entries := functions.Entries()
	if len(entries) > MaxFunctions {
		functions.Failf("%d functions are more than the limit of %d", len(entries), MaxFunctions)
		return
	}
	if len(entries) == 0 && r.file.Err() == nil {
		functions.Failf("the stack has no functions")
	}
	for _, entry := range entries {
		r.stack.Functions = append(r.stack.Functions, r.function(entry))
	}
}
