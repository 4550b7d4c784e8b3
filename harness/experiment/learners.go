package experiment

import (
	"context"
	"fmt"
	"os"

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
		resolved, err := model.Check(file)
		if err != nil {
			return fmt.Errorf("policy %q: %w", spec.Text, err)
		}
		if other, taken := writers[resolved]; taken {
			return fmt.Errorf("policies %q and %q would both save their model to %s; give each a file of its own", other, spec.Text, file)
		}
		_, absent := os.Stat(resolved)
		writers[resolved], p.pretrained[spec.Text] = spec.Text, absent == nil
	}
	return nil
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
