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
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sync/errgroup"
)

const (
	defaultParent = "results"
	longestSlug   = 48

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

// ErrTaken means that a folder already holds something, which a run never overwrites.
var ErrTaken = errors.New("already exists and is not an empty folder")

// Folder is where one run stores its results.
type Folder struct {
	path string
	// armSuffix ends the names of arms' subfolders.
	armSuffix string
}

// Create claims out, which must be absent or empty, for one run. If out is "", it makes a new folder
// under results/, named after the scenario and the time. The folder starts with an incomplete summary.
func Create(out, scenario string, now time.Time) (*Folder, error) {
	summary, err := Summary{Started: now, Scenario: Scenario{Name: scenario}}.JSON()
	if err != nil {
		return nil, err
	}
	return create(out, scenario, now, summaryFile, summary)
}

// Open is the folder of an earlier run, whose reports are to be written again.
func Open(path string) *Folder { return &Folder{path: path} }

func create(out, name string, now time.Time, firstFile string, content []byte) (*Folder, error) {
	claim := func(path string) (*Folder, error) {
		err := makeEmptyFolder(path)
		if err == nil {
			// Two runs may both find the folder empty, but only one can create this file.
			err = writeNew(filepath.Join(path, firstFile), content)
		}
		if err != nil {
			return nil, notCreated(path, err)
		}
		return Open(path), nil
	}
	if out != "" {
		return claim(out)
	}
	stem := filepath.Join(defaultParent, slug(name, "run")+now.Format("-20060102-150405"))
	folder, err := claim(stem)
	for n := 2; errors.Is(err, ErrTaken); n++ {
		folder, err = claim(fmt.Sprintf("%s-%d", stem, n))
	}
	return folder, err
}

func notCreated(path string, err error) error {
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%q %w", path, ErrTaken)
	}
	return fmt.Errorf("create the results folder: %w", err)
}

// makeEmptyFolder fails with fs.ErrExist if anything but an empty folder is at path.
func makeEmptyFolder(path string) error {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return fs.ErrExist
	}
	if err := os.MkdirAll(path, 0o777); errors.Is(err, fs.ErrExist) {
		// A dangling link is in the way. No other name would help if it stands for a parent.
		return &fs.PathError{Op: "mkdir", Path: path, Err: syscall.ENOTDIR}
	} else if err != nil {
		return err
	}
	entries, err := os.ReadDir(path)
	if len(entries) > 0 {
		return fs.ErrExist
	}
	return err
}

func writeNew(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

var notInSlug = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// slug turns a user's text into a short name that is safe in a path and in a shell.
func slug(text, fallback string) string {
	name := strings.Trim(notInSlug.ReplaceAllString(text, "-"), "-")
	if name == "" {
		return fallback
	}
	return strings.TrimRight(name[:min(len(name), longestSlug)], "-")
}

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
	if err := replace(path, content); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

func replace(path string, content func(io.Writer) error) error {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // It acts only after an error, which is the one to report.
	buffer := bufio.NewWriterSize(file, 256<<10)
	if err := content(buffer); err != nil {
		return err
	}
	if err := buffer.Flush(); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
