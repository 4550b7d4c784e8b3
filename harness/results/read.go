package results

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// byteOrderMark is what an editor or a spreadsheet may put at the start of a file.
const byteOrderMark = "\ufeff"

// ReadSummary reads the summary of the run in dir. It refuses a later Format.
func ReadSummary(dir string) (Summary, error) {
	path := filepath.Join(dir, summaryFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return Summary{}, fmt.Errorf("want a run's folder: %w", fileError(path, err))
	}
	text = bytes.TrimPrefix(text, []byte(byteOrderMark))

	// A field of the wrong type does not stop the decoding, so a later format is known even if it changed one.
	var s Summary
	err = json.Unmarshal(text, &s)
	switch {
	case s.Format > Format:
		return Summary{}, fmt.Errorf("%s: format %d is from a later Thaw; this one reads up to format %d", path, s.Format, Format)
	case err != nil:
		return Summary{}, fmt.Errorf("%s%s: %w", path, lineOf(err, text), err)
	case s.Format < 1:
		return Summary{}, fmt.Errorf("%s: it has no format, so it is not a run's summary", path)
	}
	return s, nil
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

// fileError names the file once, with its line if the cause is in a CSV file's syntax.
func fileError(path string, err error) error {
	if parse, ok := errors.AsType[*csv.ParseError](err); ok {
		return fmt.Errorf("%s:%d: %w", path, parse.StartLine, parse.Err)
	}
	if system, ok := errors.AsType[*fs.PathError](err); ok {
		err = system.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}

// readRecords streams one of an arm's files. An error ends the sequence.
func readRecords[T any](dir string, arm Arm, name string, decode func(path string, in *bufio.Reader, emit func(T) bool) error) iter.Seq2[T, error] {
	read := func(emit func(T) bool) error {
		if !filepath.IsLocal(arm.Folder) {
			return fmt.Errorf("%s: the folder of %q is %q, which is not inside the run's", filepath.Join(dir, summaryFile), arm.Policy, arm.Folder)
		}
		path := filepath.Join(dir, arm.Folder, name)
		file, err := os.Open(path)
		if err != nil {
			return fileError(path, err)
		}
		defer file.Close()
		in := bufio.NewReaderSize(file, 64<<10)
		if start, _ := in.Peek(len(byteOrderMark)); string(start) == byteOrderMark {
			_, _ = in.Discard(len(start))
		}
		return decode(path, in, emit)
	}
	return func(yield func(T, error) bool) {
		if err := read(func(record T) bool { return yield(record, nil) }); err != nil {
			var none T
			yield(none, err)
		}
	}
}

// readCSV finds columns by name, so that their order, and any that it does not ask for, do not matter.
func readCSV[T any](dir string, arm Arm, name string, parse func(*row) T) iter.Seq2[T, error] {
	return readRecords(dir, arm, name, func(path string, in *bufio.Reader, emit func(T) bool) error {
		reader := csv.NewReader(in)
		header, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return fmt.Errorf("%s:1: the file is empty", path)
		} else if err != nil {
			return fileError(path, err)
		}
		// Parsing the header as a row shows which columns are wanted.
		r := row{header: header, cells: header}
		if parse(&r); r.missing != "" {
			return fmt.Errorf("%s:1: no column is named %s", path, r.missing)
		}
		reader.ReuseRecord = true
		for {
			if r.cells, r.err = reader.Read(); errors.Is(r.err, io.EOF) {
				return nil
			} else if r.err != nil {
				return fileError(path, r.err)
			}
			record := parse(&r)
			if r.err != nil {
				line, _ := reader.FieldPos(0)
				return fmt.Errorf("%s:%d: %w", path, line, r.err)
			}
			if !emit(record) {
				return nil
			}
		}
	})
}

// row gives a CSV record's cells by column name, and remembers what was wrong.
type row struct {
	header, cells []string
	missing       string
	err           error
}

func (r *row) cell(column string) string {
	i := slices.Index(r.header, column)
	if i < 0 {
		r.missing = column
		return ""
	}
	return r.cells[i]
}

func (r *row) refuse(column, want string) {
	if r.err == nil {
		r.err = fmt.Errorf("%s is %.40q; want %s", column, r.cell(column), want)
	}
}

// text undoes the guard against formulas.
func (r *row) text(column string) string { return strings.TrimPrefix(r.cell(column), "'") }

// offset reads a time in seconds from the start of scoring.
func (r *row) offset(column string) time.Duration {
	const century = 100 * 365 * 24 * 3600
	value, err := strconv.ParseFloat(r.cell(column), 64)
	if err != nil || !(math.Abs(value) <= century) {
		r.refuse(column, "a number of seconds, within 100 years")
	}
	return time.Duration(math.Round(value * float64(time.Second)))
}

func (r *row) length(column string) time.Duration {
	length := r.offset(column)
	if length < 0 {
		r.refuse(column, "0 or more")
	}
	return length
}

// amount is zero for an empty cell.
func (r *row) amount(column string) float64 {
	if r.cell(column) == unknown {
		return 0
	}
	value, err := strconv.ParseFloat(r.cell(column), 64)
	if err != nil || !(value >= 0 && value <= 1e15) {
		r.refuse(column, "a number from 0 to 1e15")
	}
	return value
}
