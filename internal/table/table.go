// Package table streams delimited text as programs and spreadsheets save it: plain or gzip, in UTF-8 or
// UTF-16, separated by commas, semicolons, tabs or pipes, with titles above the header and empty rows.
package table

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

const (
	// LongestRow is in bytes.
	LongestRow = 16 << 20
	// MostColumns is above a year of minutes.
	MostColumns = 600_000
	// mostEmptyRows in a row is above a spreadsheet's height.
	mostEmptyRows = 2_000_000
)

// Reader reads the rows under a header. Its first failure, a bad cell included, ends the rows and stays in Err,
// so that a loop needs one check, after it.
type Reader struct {
	Path   string
	Header Header
	// Titles are the lines above the header that are not empty.
	Titles []string

	reopen    func() (*Reader, error)
	file      io.Closer
	in        *bufio.Reader
	err       error
	lineEnd   byte
	delimiter byte
	// lines have been read so far, and the current row began on line.
	lines, line int
	// unended is set if the file stops in the middle of a line.
	unended bool
	// Cell i of row stops at ends[i], and the next begins one byte later.
	row            []byte
	ends           []int32
	skim           int
	long, unquoted []byte
	decimal        byte
}

// Open reads as far as the header, which is the first line that accept takes for one. The caller closes the reader.
func Open(ctx context.Context, path string, accept func(Header) bool) (*Reader, error) {
	in, file, err := openText(ctx, path)
	if err != nil {
		return nil, err
	}
	r := &Reader{Path: path, file: file, in: in, lineEnd: '\n'}
	r.reopen = func() (*Reader, error) { return Open(ctx, path, accept) }
	r.findHeader(accept)
	if r.err != nil {
		r.Close()
		return nil, r.err
	}
	return r, nil
}

// Close releases the file. No more rows or cells may be read.
func (r *Reader) Close() {
	r.file.Close()
	r.in, r.row, r.ends = nil, nil, nil
}

// Err is the first failure, which names the file and, where there is one, the line.
func (r *Reader) Err() error { return r.err }

// Line is where the current row begins, counted from 1.
func (r *Reader) Line() int { return r.line }

// Fail ends the rows with an error about the current one, unless there is an error already.
func (r *Reader) Fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("%s:%d: %w", r.Path, r.line, fmt.Errorf(format, args...))
	}
}

// Reject fails with the cell's column and value, followed by what is wrong with it.
func (r *Reader) Reject(column int, format string, args ...any) {
	r.Fail("%s in column %s %s", Quote(string(r.Cell(column))), Quote(r.Header.Names[column]), fmt.Sprintf(format, args...))
}

// Quote makes a file's text fit for a message.
func Quote(text string) string {
	const longest = 80
	if len(text) > longest {
		return fmt.Sprintf("%q...", text[:longest])
	}
	return fmt.Sprintf("%q", text)
}

// Skim lets Next leave all but so many columns of a wide row unread.
func (r *Reader) Skim(columns int) { r.skim = columns }

// Next moves to the next row, past empty ones, comments, rules and repeats of the header.
func (r *Reader) Next() bool {
	for range mostEmptyRows {
		line, ok := r.readLine()
		if !ok {
			return false
		}
		r.line = r.lines
		// Without the space, this may be a row that begins with #12 or #N/A.
		if bytes.HasPrefix(line, []byte("# ")) || isDecoration(line) {
			continue
		}
		r.split(line, true)
		if r.isFiller() {
			continue
		}
		if width := len(r.Header.Names); len(r.ends) > width && !r.emptyFrom(width) {
			r.Fail("the row has %d cells and the header %d: put quotes round a cell that holds %q", len(r.ends), width, r.delimiter)
		}
		if r.unended && r.skim == 0 {
			return r.Whole()
		}
		return r.err == nil
	}
	r.Fail("over %d empty rows follow one another", mostEmptyRows)
	return false
}

// decoration is a rule or a fence, as in Markdown and psql, psql's count of rows, or the mark that ends a file in DOS.
var decoration = regexp.MustCompile("^([-+|: ]*---[-+|: ]*|```|\\(\\d+ rows?\\)|\x1a)$")

func isDecoration(line []byte) bool {
	return len(line) > 0 && strings.IndexByte("-+|:`(\x1a", line[0]) >= 0 && decoration.Match(line)
}

// Whole fails unless the row reaches the header's last column.
func (r *Reader) Whole() bool {
	if len(r.ends) < len(r.Header.Names) {
		r.Fail("the row ends after %d of the header's %d columns: is the file cut short?", len(r.ends), len(r.Header.Names))
	}
	return r.err == nil
}

// Cell is the text in a column, without its padding, and is good until Next. It is empty if the row or the
// table lacks the column.
func (r *Reader) Cell(column int) []byte {
	cell := r.padded(column)
	if len(cell) == 0 || isGraphic(cell[0]) && isGraphic(cell[len(cell)-1]) && cell[0] != '=' {
		return cell
	}
	cell = bytes.TrimSpace(cell)
	// Exports write ="007" to keep a spreadsheet from making a number of it.
	if text, ok := bytes.CutPrefix(cell, []byte(`="`)); ok && len(text) > 0 && bytes.IndexByte(text, '"') == len(text)-1 {
		return bytes.TrimSpace(text[:len(text)-1])
	}
	return cell
}

func (r *Reader) padded(column int) []byte {
	if uint(column) >= uint(len(r.ends)) {
		return nil
	}
	if column == 0 {
		return r.row[:r.ends[0]]
	}
	return r.row[r.ends[column-1]+1 : r.ends[column]]
}

func isGraphic(b byte) bool { return b > ' ' && b < 0x7f }

func (r *Reader) emptyFrom(column int) bool {
	for ; column < len(r.ends); column++ {
		if len(r.Cell(column)) > 0 {
			return false
		}
	}
	return true
}

func (r *Reader) isFiller() bool {
	// Files joined end to end repeat their byte-order mark along with their header.
	first := bytes.TrimPrefix(r.Cell(0), []byte("\ufeff"))
	if (len(first) == 0 || first[0] == '#') && r.emptyFrom(1) {
		return r.skim == 0 || len(bytes.Trim(r.row[r.ends[len(r.ends)-1]:], " \t"+string(r.delimiter))) == 0
	}
	names := r.Header.Names
	return string(first) == names[0] && len(r.ends) > 1 && slices.Equal(r.cells(len(names)), names[:min(len(names), len(r.ends))])
}

// cells copies the row's first cells.
func (r *Reader) cells(most int) []string {
	cells := make([]string, min(most, len(r.ends)))
	for i := range cells {
		cells[i] = string(bytes.TrimPrefix(r.Cell(i), []byte("\ufeff")))
	}
	return cells
}
