package report

import (
	"math"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/thaw/thaw/harness/report/digest"
	"github.com/thaw/thaw/harness/results"
)

// The reports' files, in a run's folder.
const (
	PageFile     = "report.html"
	MarkdownFile = "report.md"
)

// Needs reports whether a training's folder has a use of its own for a name.
func Needs(name string) bool {
	return slices.Contains([]string{PageFile, MarkdownFile, results.TablesFolder, results.ChartsFolder, results.TrainingFile}, name)
}

// pageRows is how many a table of functions has on the page, which keeps it small.
const pageRows = 1200

// Publish writes every report of a run into the folder, and nothing else.
func Publish(folder *results.Folder, s results.Summary, details digest.Digest) error {
	return publish(folder, func(page document) {
		switch page.(type) {
		case *webPage:
			writeRun(page, s, details, pageRows/max(len(s.Arms), 1))
		case spreadsheets:
			writeRun(page, s, digest.Digest{}, math.MaxInt)
		default:
			writeRun(page, s, digest.Digest{}, markdownFunctions)
		}
	})
}

func publish(folder *results.Folder, write func(document)) error {
	var group errgroup.Group
	store := func(name string, content []byte) { group.Go(func() error { return folder.WriteFile(name, content) }) }
	group.Go(func() error {
		tables := spreadsheets{}
		write(tables)
		for name, content := range tables {
			store(filepath.Join(results.TablesFolder, name+".csv"), content)
		}
		return nil
	})
	group.Go(func() error {
		var text markdown
		write(&text)
		store(MarkdownFile, text.bytes())

		var page webPage
		write(&page)
		for _, f := range page.figures {
			store(filepath.Join(results.ChartsFolder, f.file+".svg"), f.SVG())
		}
		content, err := page.bytes()
		if err == nil {
			store(PageFile, content)
		}
		return err
	})
	return group.Wait()
}
