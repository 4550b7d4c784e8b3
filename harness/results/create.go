package results

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/thaw/thaw/internal/wholefile"
)

const (
	defaultParent = "results"
	longestSlug   = 48
)

// ErrTaken means that a folder already holds something, which a run never overwrites.
var ErrTaken = errors.New("already exists and is not an empty folder")

// Create claims out, which must be absent or empty, for one run. If out is "", it makes a new folder
// under results/, named after the scenario and the time. The folder starts with an incomplete summary.
func Create(out, scenario string, now time.Time) (*Folder, error) {
	summary, err := Summary{Started: now, Scenario: Scenario{Name: scenario}}.JSON()
	if err != nil {
		return nil, err
	}
	return create(out, scenario, now, summaryFile, summary)
}

func create(out, name string, now time.Time, firstFile string, content []byte) (*Folder, error) {
	claim := func(path string) (*Folder, error) {
		err := makeEmptyFolder(path)
		if err == nil {
			// Two runs may both find the folder empty, but only one can create this file.
			err = wholefile.Create(filepath.Join(path, firstFile), content)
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

var notInSlug = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// slug turns a user's text into a short name that is safe in a path and in a shell.
func slug(text, fallback string) string {
	name := strings.Trim(notInSlug.ReplaceAllString(text, "-"), "-")
	if name == "" {
		return fallback
	}
	return strings.TrimRight(name[:min(len(name), longestSlug)], "-")
}
