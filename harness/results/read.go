package results

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/thaw/thaw/internal/table"
)

// byteOrderMark is what an editor or a spreadsheet may put at the start of a file.
const byteOrderMark = "\ufeff"

// ReadSummary reads the summary of the run in dir. It refuses a later Format.
func ReadSummary(dir string) (Summary, error) {
	var s Summary
	if err := readJSON(filepath.Join(dir, summaryFile), &s, &s.Format); err != nil {
		return Summary{}, err
	}
	return s, nil
}

// readJSON decodes into a value whose version is at format.
func readJSON(path string, into any, format *int) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("want a run's folder: %w", fileError(path, err))
	}
	text = bytes.TrimPrefix(text, []byte(byteOrderMark))

	// A field of the wrong type does not stop the decoding, so a later format is known even if it changed one.
	err = json.Unmarshal(text, into)
	switch {
	case *format > Format:
		return fmt.Errorf("%s: format %d is from a later Thaw; this one reads up to format %d", path, *format, Format)
	case err != nil:
		return fmt.Errorf("%s%s: %w", path, lineOf(err, text), err)
	case *format < 1:
		return fmt.Errorf("%s: it has no format, so it is not a run's summary", path)
	}
	return nil
}

// lineOf is ":" and the line of a JSON error, or empty if the error has no place.
func lineOf(err error, text []byte) string {
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = mismatch.Offset
	} else {
		return ""
	}
	return fmt.Sprintf(":%d", 1+bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n")))
}

// fileError names the file once.
func fileError(path string, err error) error {
	if system, ok := errors.AsType[*fs.PathError](err); ok {
		err = system.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}

// readRecords streams one of an arm's files. An error ends the sequence.
func readRecords[T any](dir string, arm Arm, name string, decode func(path string, emit func(T) bool) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		if !filepath.IsLocal(arm.Folder) {
			yield(none, fmt.Errorf("%s: the folder of %q is %q, which is not inside the run's", filepath.Join(dir, summaryFile), arm.Policy, arm.Folder))
		} else if err := decode(filepath.Join(dir, arm.Folder, name), func(record T) bool { return yield(record, nil) }); err != nil {
			yield(none, err)
		}
	}
}

// readCSV finds columns by name, so that their order, and any that it does not ask for, do not matter.
func readCSV[T any](ctx context.Context, dir string, arm Arm, name string, parse func(row) T) iter.Seq2[T, error] {
	return readRecords(dir, arm, name, func(path string, emit func(T) bool) error {
		in, err := table.Open(ctx, path, func(h table.Header) bool { return h.Column("functionname", "latencyseconds") >= 0 })
		if err != nil {
			return err
		}
		defer in.Close()
		for in.Next() && in.Whole() {
			if record := parse(row{in}); in.Err() != nil || !emit(record) {
				break
			}
		}
		return in.Err()
	})
}

// row gives a CSV record's cells by column name. The reader remembers what was wrong.
type row struct{ *table.Reader }

func (r row) cell(column string) string { return string(r.bytes(column)) }

func (r row) bytes(column string) []byte {
	i := slices.Index(r.Header.Names, column)
	if i < 0 {
		r.Fail("the header has no column named %s", column)
	}
	return r.Cell(i)
}

func (r row) flag(column string) bool { return r.amount(column) != 0 }

// measured tells an empty cell from a zero.
func (r row) measured(column string) (value float64, known bool) {
	return r.amount(column), len(r.bytes(column)) > 0
}

func (r row) refuse(column, want string) {
	r.Fail("%s is %.40q; want %s", column, r.cell(column), want)
}

// text undoes the guard against formulas.
func (r row) text(column string) string { return strings.TrimPrefix(r.cell(column), "'") }

// offset reads a time in seconds from the start of scoring.
func (r row) offset(column string) time.Duration {
	value, err := strconv.ParseFloat(string(r.bytes(column)), 64)
	if err != nil || !(math.Abs(value) <= longestSeconds) {
		r.refuse(column, "a number of seconds, within 100 years")
	}
	return time.Duration(math.Round(value * float64(time.Second)))
}

func (r row) length(column string) time.Duration {
	length := r.offset(column)
	if length < 0 {
		r.refuse(column, "0 or more")
	}
	return length
}

// amount is zero for an empty cell.
func (r row) amount(column string) float64 {
	cell := r.bytes(column)
	if len(cell) == 0 {
		return 0
	}
	value, err := strconv.ParseFloat(string(cell), 64)
	if err != nil || !(value >= 0 && value <= 1e15) {
		r.refuse(column, "a number from 0 to 1e15")
	}
	return value
}
