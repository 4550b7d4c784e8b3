package tracecmd

import (
	"compress/gzip"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/thaw/thaw/internal/history"
	"github.com/thaw/thaw/internal/plain"
	"github.com/thaw/thaw/internal/wholefile"
)

// checkFree fails before a long import if its file could not be made.
func checkFree(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s already exists, and is never overwritten: name another file", path)
	}
	file, err := wholefile.Begin(path, wholefile.Usual)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write in %s: %w", filepath.Dir(path), failed.Err)
	} else if err != nil {
		return err
	}
	return file.Cleanup()
}

// save writes the whole file or nothing.
func save(ctx context.Context, path string, calls *history.History) (err error) {
	file, err := wholefile.Begin(path, wholefile.Usual)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Cleanup()) }()
	if strings.EqualFold(filepath.Ext(path), ".gz") {
		compressed := gzip.NewWriter(file)
		err = errors.Join(writeTrace(ctx, compressed, calls), compressed.Close())
	} else {
		err = writeTrace(ctx, file, calls)
	}
	if err != nil {
		return err
	}
	// Renaming would replace a file made since the import began, so the name is claimed first. Syncing
	// beforehand keeps the claim brief.
	if err := file.Sync(); err != nil {
		return err
	}
	claim, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(claim.Close(), file.CloseAtomicallyReplace()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func writeTrace(ctx context.Context, w io.Writer, calls *history.History) error {
	lines := []string{fmt.Sprintf("# thaw trace 1, step %ds, from %s, to %s", calls.Step/time.Second, history.Stamp(calls.From), history.Stamp(calls.To))}
	for _, note := range calls.Notes {
		lines = append(lines, "# note: "+noteCells(note))
	}
	if _, err := io.WriteString(w, strings.Join(lines, "\n")+"\ntimestamp,function,count,duration_seconds\n"); err != nil {
		return err
	}
	rows := csv.NewWriter(w)
	var start time.Time
	var startText string
	for row, err := range calls.Rows() {
		if err != nil {
			return err
		}
		if !row.Start.Equal(start) {
			if start, startText = row.Start, history.Stamp(row.Start); ctx.Err() != nil {
				return ctx.Err()
			}
		}
		mean := ""
		if !math.IsNaN(row.MeanSeconds) {
			mean = strconv.FormatFloat(math.Round(row.MeanSeconds*1e6)/1e6, 'f', -1, 64)
		}
		if err := rows.Write([]string{startText, plain.Cell(row.Function), strconv.FormatInt(row.Calls, 10), mean}); err != nil {
			return err
		}
	}
	rows.Flush()
	return rows.Error()
}

// noteCells keeps a note, which may quote the server, as text in a spreadsheet, which splits it at commas.
func noteCells(note string) string {
	cells := strings.Split(strings.ReplaceAll(note, `"`, "`"), ",")
	for i, cell := range cells {
		cells[i] = plain.Cell(cell)
	}
	return strings.Join(cells, ",")
}
