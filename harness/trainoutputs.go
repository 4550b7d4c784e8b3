package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/thaw/thaw/agentd/model"
	"github.com/thaw/thaw/harness/dataset"
	"github.com/thaw/thaw/harness/report"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/wholefile"
)

// present prints the report of a training whose model has been saved, and stores it.
func (f *trainFlags) present(stdout, stderr io.Writer, name string, trained any) (err error) {
	defer fmt.Fprintf(stderr, "The model is in %s; run it as %s:model=%[1]s\n", f.model, name)
	stored := results.Training{Policy: name, Model: f.model}
	if stored.Report, err = json.Marshal(trained); err != nil {
		return err
	}
	training, err := report.NewTraining(stored)
	if err != nil {
		return err
	}
	unprinted := printTraining(stdout, stored, training, f.json)
	folder, err := results.CreateTraining(f.out, stored, time.Now())
	if err != nil && f.out == "" {
		// The model is what was asked for, and the working folder need not be writable.
		fmt.Fprintf(stderr, "The report was not stored: %v; --out names another folder\n", err)
		return unprinted
	}
	if err == nil {
		err = training.Publish(folder)
	}
	if err == nil {
		announceReport(stderr, folder)
	}
	return errors.Join(unprinted, err)
}

// checkOutputs keeps a slip of the hand from replacing someone's records, or from wasting a training.
func checkOutputs[Model any](f *trainFlags, name string, decode func([]byte) (Model, error)) error {
	if len(f.traces) == 0 || f.model == "" {
		return errors.New("both --trace and --model are required; see 'thaw train --help'")
	}
	if f.out != "" {
		if err := results.Reserve(f.out); err != nil {
			return err
		}
	}
	if _, err := os.Lstat(f.labels); err == nil {
		return fmt.Errorf("--labels %s is taken; name a new file", f.labels)
	}
	written := map[string]bool{}
	for _, path := range []string{f.model, f.labels, f.database} {
		if path == "" {
			continue
		}
		file, err := model.Check(path)
		switch {
		case err != nil && path == f.database && path != f.model:
			// It may be a URL, which the store judges.
		case err != nil:
			return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
		case f.out != "" && report.Needs(filepath.Base(file)) && sameFolder(f.out, filepath.Dir(file)):
			return fmt.Errorf("%s is a name that the report in --out needs; choose another", path)
		case written[file]:
			return errors.New("--model, --labels and --db must differ")
		}
		written[file] = true
	}
	content, err := os.ReadFile(f.model)
	if len(content) > 0 {
		_, err = decode(content)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("--model %s would replace something that is not a model of %s: %w", f.model, name, err)
	}
	return nil
}

func (f *trainFlags) saveLabels(table *dataset.Table) error {
	if f.labels == "" {
		return nil
	}
	return wholefile.Replace(f.labels, wholefile.Usual, table.WriteCSV)
}
