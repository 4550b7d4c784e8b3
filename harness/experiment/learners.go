package experiment

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/thaw/thaw/agentd/model"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/harness/results"
)

// LoadModels gives each policy the model that its SPEC names, and makes sure that those which learn can save theirs.
func (p *Plan) LoadModels(ctx context.Context) error {
	p.pretrained = map[string]bool{}
	writers := map[string]string{}
	for i, spec := range p.specs {
		var err error
		if p.specs[i], err = model.Load(ctx, spec); err != nil {
			return err
		}
		p.pretrained[spec.Text] = spec.Value(policy.ModelKey) != ""
		file := model.File(spec)
		if file == "" {
			continue
		}
		resolved, exists, err := checkWritable(file)
		if err != nil {
			if system, ok := errors.AsType[*fs.PathError](err); ok {
				err = system.Err
			}
			return fmt.Errorf("policy %q could not save its model to %s: %w", spec.Text, file, err)
		}
		if other, taken := writers[resolved]; taken {
			return fmt.Errorf("policies %q and %q would both save their model to %s; give each a file of its own", other, spec.Text, file)
		}
		writers[resolved], p.pretrained[spec.Text] = spec.Text, exists
	}
	return nil
}

// checkWritable changes nothing. It returns the one name that the file has, however it is reached.
func checkWritable(path string) (resolved string, exists bool, err error) {
	if path, err = filepath.Abs(path); err != nil {
		return "", false, err
	}
	// Saving renames a new file into place.
	probe, err := os.CreateTemp(filepath.Dir(path), ".thaw-*")
	if err != nil {
		return "", false, err
	}
	if err := errors.Join(probe.Close(), os.Remove(probe.Name())); err != nil {
		return "", false, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		folder, err := filepath.EvalSymlinks(filepath.Dir(path))
		return filepath.Join(folder, filepath.Base(path)), false, err
	} else if err != nil {
		return "", false, err
	}
	defer file.Close()
	resolved, err = filepath.EvalSymlinks(path)
	return resolved, true, err
}

// keepModel stores what a complete arm has learned. The run's own copy comes first, so that it outlasts a failure to save.
func keepModel(folder *results.Folder, index int, arm *results.Arm, spec policy.Spec, played policy.Policy) error {
	learner, learns := played.(policy.Learner)
	if !learns {
		return nil
	}
	content, err := learner.Model()
	if err != nil {
		return fmt.Errorf("%s: %w", spec.Text, err)
	}
	if arm.Model, err = folder.WriteModel(index, spec.Text, content); err != nil {
		return err
	}
	return model.Save(spec, played)
}
