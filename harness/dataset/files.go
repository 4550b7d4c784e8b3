package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/thaw/thaw/harness/trace/huawei"
	"github.com/thaw/thaw/internal/plain"
	"github.com/thaw/thaw/internal/progress"
	"github.com/thaw/thaw/internal/table"
)

const (
	wantedColumns = "function_name, latency, cpu_usage and memory_usage"
	wanted        = "training needs each invocation's latency, CPU and memory use: name a live run's folder or its invocations.csv, " +
		"Huawei 2025 request tables, or a CSV file with the columns " + wantedColumns
	liveOnly = "a simulation measures neither CPU nor memory, so train on a live run from thaw eval"
)

type file struct {
	path   string
	layout *layout
	rows   int
	// region is Huawei's, if the path tells it.
	region string
}

// list surveys the tables at a path, of which there must be one.
func (r *reader) list(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	before := len(r.files)
	if info.IsDir() {
		err = r.listFolder(path, absolute)
	} else {
		err = r.survey(path, absolute)
	}
	if len(r.files) > before {
		r.sources = append(r.sources, filepath.Base(absolute))
	}
	return err
}

func (r *reader) listFolder(root, absolute string) error {
	var found bool
	var skipped []string
	// unread is why the first file that might have held records does not.
	var unread error
	err := table.Walk(root, []string{"."}, func(inside string) error {
		path, name := filepath.Join(root, inside), filepath.Base(inside)
		if r.isRunsOtherFile(filepath.Join(absolute, inside)) {
			return nil
		}
		err := table.Unreadable(path, wantedColumns)
		if err == nil && table.NamedAsText(name) {
			err = r.survey(path, filepath.Join(absolute, inside))
			// A file with the name of one that holds records, and no header, is damaged.
			named := invocationsName.MatchString(name) || strings.HasPrefix(name, "part-")
			if named || !errors.As(err, new(*table.NoHeaderError)) {
				found = true
				return err
			}
		}
		skipped, unread = append(skipped, inside), cmp.Or(unread, err)
		return nil
	})
	switch {
	case err != nil:
		return err
	case !found:
		return cmp.Or(r.whyNoRecords(root, absolute), unread, fmt.Errorf("%s holds no records; %s", root, wanted))
	case len(skipped) > 0:
		r.note("Passed over in %s, as no records: %s, starting with %s.",
			plain.Printable(filepath.Base(absolute)), plain.Plural(len(skipped), "file"), plain.Printable(skipped[0]))
	}
	return nil
}

// survey adds a file to those to be read, unless it has no rows or repeats one of them.
func (r *reader) survey(path, absolute string) error {
	if err := r.noteRun(absolute); err != nil {
		return err
	}
	ctx, task := progress.Begin(r.ctx, "Counting the rows of "+path)
	defer task.End()
	rows, err := table.Open(ctx, path, isKnown)
	if err != nil {
		unreadable := table.Unreadable(path, wantedColumns)
		if unreadable != nil && r.isRunsOtherFile(absolute) {
			unreadable = fmt.Errorf("%s holds no records; %s", path, wanted)
		}
		if errors.As(err, new(*table.NoHeaderError)) {
			err = cmp.Or(r.lacksColumn(path), fmt.Errorf("%w; %s", err, wanted))
		}
		return cmp.Or(r.ctx.Err(), unreadable, err)
	}
	defer rows.Close()
	if rows.InArchive() {
		return table.Unreadable(path, wantedColumns)
	}
	survey := rows.Survey(r.most.rows)
	if rows.Err() != nil || survey.Rows == 0 {
		return rows.Err()
	}
	if r.surveys[survey] {
		r.note(repeatNote)
		return nil
	}
	f := file{path: path, layout: layoutOf(rows.Header), rows: survey.Rows, region: huawei.Region(filepath.ToSlash(absolute))}
	r.surveys[survey], r.files = true, append(r.files, f)
	total := &r.rows
	if f.layout == startsLayout {
		total = &r.startRows
	}
	if *total += f.rows; *total > r.most.rows {
		return fmt.Errorf("%s brings the rows to over %s, the most that a training takes: name fewer files, or a part of this one", path, plain.Count(r.most.rows))
	}
	return nil
}
