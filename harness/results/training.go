package results

import (
	"encoding/json"
	"path/filepath"
	"time"

	"github.com/thaw/thaw/internal/wholefile"
)

// TrainingFile is what a training's folder has in place of a summary.
const TrainingFile = "training.json"

// Training is that file.
type Training struct {
	Format int `json:"format"`
	// Policy is the name of the policy that was trained, and Model the file that was saved, as typed.
	Policy string `json:"policy"`
	Model  string `json:"model"`
	// Report is what thaw train --json prints.
	Report json.RawMessage `json:"report"`
}

// Reserve makes out, which must be absent or empty, before a training whose model may be saved there too.
func Reserve(out string) error {
	if err := makeEmptyFolder(out); err != nil {
		return notCreated(out, err)
	}
	return nil
}

// CreateTraining stores a training in out, which has been reserved. If out is "", it makes a folder as Create does.
func CreateTraining(out string, t Training, now time.Time) (*Folder, error) {
	t.Format = Format
	content, err := json.MarshalIndent(t, "", "  ")
	if err != nil {
		return nil, err
	}
	content = append(content, '\n')
	if out == "" {
		return create("", "train-"+t.Policy, now, TrainingFile, content)
	}
	if err := wholefile.Create(filepath.Join(out, TrainingFile), content); err != nil {
		return nil, notCreated(out, err)
	}
	return Open(out), nil
}

// ReadTraining reads the training in dir. It refuses a later Format.
func ReadTraining(dir string) (Training, error) {
	var t Training
	err := readJSON(filepath.Join(dir, TrainingFile), &t, &t.Format)
	return t, err
}
