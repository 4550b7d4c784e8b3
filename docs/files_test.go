package docs

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/thaw/thaw/harness/scenario"
	"github.com/thaw/thaw/harness/trace"
	"github.com/thaw/thaw/internal/stack"
)

func TestExampleFilesLoad(t *testing.T) {
	checked := 0
	for _, p := range pages() {
		for _, block := range p.blocks {
			load := loaderOf(t, block)
			if load == nil {
				continue
			}
			checked++
			path := filepath.Join(t.TempDir(), "example")
			if err := errors.Join(os.WriteFile(path, []byte(block.text), 0o600), load(path)); err != nil {
				t.Errorf("%s: %v", block.place, err)
			}
		}
	}
	if checked == 0 {
		t.Error("no example was found")
	}
}

func loaderOf(t *testing.T, block excerpt) func(path string) error {
	isYAML := strings.HasPrefix(block.label, "yaml")
	has := func(start string) bool { return strings.Contains("\n"+block.text, "\n"+start) }
	switch {
	case block.label == "yaml scenario" || isYAML && has("arrivals:"):
		return func(path string) error {
			loaded, err := scenario.Load(path)
			if err != nil {
				return err
			}
			for _, p := range loaded.Policies {
				err = errors.Join(err, checkRunSpec(p.Spec))
			}
			return err
		}
	case block.label == "yaml stack" || isYAML && has("provider:"):
		return func(path string) error {
			_, err := stack.LoadDeployed(path)
			return err
		}
	case isYAML:
		return func(string) (err error) {
			for documents := yaml.NewDecoder(strings.NewReader(block.text)); err == nil; {
				if err = documents.Decode(new(any)); errors.Is(err, io.EOF) {
					return nil
				}
			}
			return err
		}
	case block.label == "csv" && has("timestamp,"):
		return func(path string) error {
			opened, err := trace.Open(t.Context(), path, trace.Selection{})
			if err == nil {
				opened.Close()
			}
			return err
		}
	}
	return nil
}
