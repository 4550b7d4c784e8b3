package results

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/thaw/thaw/internal/wholefile"
)

const (
	summaryFile     = "summary.json"
	requestsFile    = "requests.jsonl"
	invocationsFile = "invocations.csv"
	replicasFile    = "replicas.csv"
	usageFile       = "usage.csv"
	modelFile       = "model"
	scenarioFile    = "scenario.yaml"
	timelineFile    = "timeline.csv"
	totalFile       = "timeline-total.csv"
	latenciesFile   = "latencies.csv"
)

// The subfolders of a run's that hold its report's tables and charts.
const (
	TablesFolder = "tables"
	ChartsFolder = "charts"
)

// Folder is where one run stores its results.
type Folder struct {
	path string
	// armSuffix ends the names of arms' subfolders.
	armSuffix string
}

// Open is the folder of an earlier run, whose reports are to be written again.
func Open(path string) *Folder { return &Folder{path: path} }

// Path is the folder's path, relative if it was given so or chosen by Create.
func (f *Folder) Path() string { return f.path }

// ForRepeat is the same folder, with subfolders of their own for the arms of a repeat, which counts from 1.
func (f *Folder) ForRepeat(number int) *Folder {
	if number == 1 {
		return f
	}
	return &Folder{path: f.path, armSuffix: fmt.Sprintf(".%d", number)}
}

// WriteScenario stores the scenario's text.
func (f *Folder) WriteScenario(text []byte) error { return f.WriteFile(scenarioFile, text) }

// WriteFile replaces a file in the folder atomically, and makes its subfolder if need be.
func (f *Folder) WriteFile(name string, content []byte) error {
	if sub := filepath.Dir(name); sub != "." && filepath.IsLocal(name) {
		if err := os.MkdirAll(filepath.Join(f.path, sub), 0o777); err != nil {
			return err
		}
	}
	return f.write(name, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// WriteSummary replaces summary.json atomically.
func (f *Folder) WriteSummary(s Summary) error { return f.write(summaryFile, s.WriteJSON) }

// WriteRecords stores the records of Summary.Arms[index] in its subfolder, and returns that folder's
// name. Each file is either whole or absent, also if ctx ends the writing early.
func (f *Folder) WriteRecords(ctx context.Context, index int, policy string, records Records, slo time.Duration) (subfolder string, err error) {
	if subfolder, err = f.armFolder(index, policy); err != nil {
		return "", err
	}
	if _, err := os.Lstat(filepath.Join(f.path, subfolder, requestsFile)); err == nil {
		return "", fmt.Errorf("store the records of %q: %w", policy, fs.ErrExist)
	}
	var group errgroup.Group
	for name, content := range map[string]func(io.Writer) error{
		requestsFile:    func(w io.Writer) error { return writeRequests(w, policy, records.Requests) },
		invocationsFile: func(w io.Writer) error { return writeInvocations(w, records, slo) },
		replicasFile:    func(w io.Writer) error { return writeReplicas(w, records) },
		usageFile:       func(w io.Writer) error { return writeUsage(w, records) },
	} {
		group.Go(func() error {
			return f.write(filepath.Join(subfolder, name), func(w io.Writer) error { return content(stoppable{ctx, w}) })
		})
	}
	return subfolder, group.Wait()
}

// WriteModel stores what the policy of Summary.Arms[index] has learned, and returns the file's path in the folder.
func (f *Folder) WriteModel(index int, policy string, content []byte) (string, error) {
	subfolder, err := f.armFolder(index, policy)
	if err != nil {
		return "", err
	}
	name := filepath.Join(subfolder, modelFile)
	if err := f.WriteFile(name, content); err != nil {
		return "", err
	}
	return name, nil
}

// stoppable is a writer that fails once its context has ended.
type stoppable struct {
	ctx context.Context
	w   io.Writer
}

func (s stoppable) Write(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.w.Write(p)
}

// armFolder makes an arm's subfolder if need be. Its name counts from 1.
func (f *Folder) armFolder(index int, policy string) (string, error) {
	name := fmt.Sprintf("%d-%s%s", index+1, slug(policy, "policy"), f.armSuffix)
	if err := os.Mkdir(filepath.Join(f.path, name), 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("store the records of %q: %w", policy, err)
	}
	return name, nil
}

func (f *Folder) write(name string, content func(io.Writer) error) error {
	if !filepath.IsLocal(name) {
		return fmt.Errorf("%q is outside the results folder", name)
	}
	path := filepath.Join(f.path, name)
	err := wholefile.Replace(path, wholefile.Usual, func(file io.Writer) error {
		buffer := bufio.NewWriterSize(file, 256<<10)
		if err := content(buffer); err != nil {
			return err
		}
		return buffer.Flush()
	})
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}
