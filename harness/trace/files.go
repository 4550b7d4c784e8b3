package trace

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/thaw/thaw/internal/plain"
	"github.com/thaw/thaw/internal/progress"
	"github.com/thaw/thaw/internal/table"
)

const (
	noDay            = -1
	mostSkippedNamed = 20
)

// file is one table of a trace.
type file struct {
	path string
	// inside is the path from the folder that was named, or the file's name.
	inside string
	kind   *kind
	size   int64
	// day is the number, or the date in days, that the file is named for.
	day int
	// quiet is set if it has only a header.
	quiet bool
}

type files []*file

func (all files) where(keep func(*file) bool) files {
	return slices.DeleteFunc(slices.Clone(all), func(f *file) bool { return !keep(f) })
}

func (all files) of(k *kind) files { return all.where(func(f *file) bool { return f.kind == k }) }

// each opens one file after another for a function that reads its rows, and fails them if they are wrong.
func (b *builder) each(all files, read func(*file, *table.Reader)) error {
	ctx, task := progress.Begin(b.ctx, "")
	defer task.End()
	var done, total int64
	for _, f := range all {
		total += f.size
	}
	for _, f := range all {
		task.Describe("Reading " + f.inside)
		rows, err := table.Open(progress.Part(ctx, done, f.size, total), f.path, f.kind.recognises)
		done += f.size
		if err != nil {
			return err
		}
		read(f, rows)
		rows.Close()
		if err := cmp.Or(b.problem(), rows.Err()); err != nil {
			return err
		}
	}
	return nil
}

func unreadable(path string) error { return table.Unreadable(path, "timestamp, function and duration") }

// list finds the tables at a path. There is at least one.
func (b *builder) list(path string) (files, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		f, err := b.identify(path, filepath.Base(path))
		return files{f}, err
	}
	folder := lister{builder: b, root: path}
	if err := table.Walk(path, append([]string{"."}, metricsBeside(path)...), folder.consider); err != nil {
		return nil, err
	}
	if len(folder.found) == 0 {
		return nil, cmp.Or(folder.unread, fmt.Errorf("%s holds no trace: want CSV files, plain or gzip", path))
	}
	if len(folder.skipped) > 0 {
		b.note("Left out of the folder: %s.", plain.Plural(len(folder.skipped), "file"))
	}
	for _, why := range folder.skipped[:min(len(folder.skipped), mostSkippedNamed)] {
		b.note("%s.", plain.Printable(why))
	}
	return folder.found, cmp.Or(checkCopies(folder.found), b.checkTwins(folder.found), checkRegions(folder.found))
}

func (b *builder) identify(path, inside string) (*file, error) {
	rows, err := table.Open(b.ctx, path, func(header table.Header) bool { return kindOf(header) != nil })
	if errors.As(err, new(*table.NoHeaderError)) {
		err = fmt.Errorf("%w; %s", err, b.wantedHeader(path))
	}
	if err != nil {
		return nil, cmp.Or(b.ctx.Err(), unreadable(path), err)
	}
	defer rows.Close()
	if rows.InArchive() {
		return nil, unreadable(path)
	}
	return &file{path: path, inside: inside, kind: kindOf(rows.Header), size: table.Size(path), day: dayIn(inside), quiet: !rows.Next()}, nil
}

func (b *builder) wantedHeader(path string) string {
	if rows, err := table.Open(b.ctx, path, hasTime); err == nil {
		rows.Close()
		if rows.Header.Column(functionKeys...) < 0 {
			return "it has a time, but no column is named function: add one, and if each function has a column, make those rows of timestamp,function,count"
		}
	}
	return "want a header such as timestamp,function,duration, or that of an Azure or Huawei trace"
}

type lister struct {
	builder *builder
	root    string
	found   files
	// skipped has a sentence for each file that is not read.
	skipped []string
	// unread is why the first file that might have been the trace is not.
	unread error
}

// consider lets text that is no trace lie in the folder, but not a CSV file, which may be a damaged day.
func (l *lister) consider(inside string) error {
	path, name := filepath.Join(l.root, inside), filepath.Base(inside)
	if err := unreadable(path); err != nil || !table.NamedAsText(name) {
		why := cmp.Or(unreadable(inside), fmt.Errorf("%s is not named as a table: if it is part of the trace, end its name in .csv", inside))
		l.skipped, l.unread = append(l.skipped, why.Error()), cmp.Or(l.unread, err)
		return nil
	}
	f, err := l.builder.identify(path, inside)
	switch {
	case err == nil:
		l.found = append(l.found, f)
	case errors.As(err, new(*table.NoHeaderError)) && !table.NamedAsTable(name):
		l.skipped, l.unread = append(l.skipped, inside+" has no known header"), cmp.Or(l.unread, err)
	default:
		return err
	}
	return nil
}

func checkCopies(all files) error {
	paths := map[string]bool{}
	for _, f := range all {
		paths[f.path] = true
	}
	for _, f := range all {
		if paths[f.path+".gz"] {
			return fmt.Errorf("%s is there both plain and as .gz, which would count its calls twice: keep one", f.path)
		}
	}
	return nil
}

// checkTwins refuses identical files whose rows carry their own times. Days of published counts may rightly be alike.
func (b *builder) checkTwins(all files) error {
	bySize, byContent := map[int64]files{}, map[string]*file{}
	for _, f := range all {
		if f.quiet || !slices.Contains([]*kind{plainCalls, plainCounts, azureRequests, huaweiRequests}, f.kind) {
			continue
		}
		bySize[f.size] = append(bySize[f.size], f)
	}
	for _, size := range slices.Sorted(maps.Keys(bySize)) {
		if len(bySize[size]) == 1 {
			continue
		}
		for _, f := range bySize[size] {
			sum, err := digest(f.path)
			if err = cmp.Or(err, b.ctx.Err()); err != nil {
				return err
			}
			if twin := byContent[sum]; twin != nil {
				return fmt.Errorf("%s and %s are identical, which would count their calls twice: keep one", twin.path, f.path)
			}
			byContent[sum] = f
		}
	}
	return nil
}

func digest(path string) (string, error) {
	content, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer content.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, content)
	return string(hash.Sum(nil)), err
}

var (
	namedDate = regexp.MustCompile(`(?:^|\D)(20\d\d)[-_./]?(\d\d)[-_./]?(\d\d)(?:\D|$)`)
	namedDay  = regexp.MustCompile(`(?i)^(?:.*[^a-z0-9])?d(?:ay)?[-_ =]?(\d{1,3})(?:[^a-z0-9]|$)`)
)

// dayIn reads names such as x.d01.csv, day_000.csv, day3/x.csv and 2026-12-01.csv.
func dayIn(path string) int {
	if parts := namedDay.FindStringSubmatch(path); parts != nil {
		number, _ := strconv.Atoi(parts[1])
		return number
	}
	if parts := namedDate.FindStringSubmatch(path); parts != nil {
		if named, err := time.Parse("20060102", strings.Join(parts[1:], "")); err == nil {
			return int(named.Unix() / int64(day/time.Second))
		}
	}
	return noDay
}
