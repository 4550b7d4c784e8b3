package table

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// readLine gives the next line without its ending, good until the next call.
func (r *Reader) readLine() ([]byte, bool) {
	if r.err != nil {
		return nil, false
	}
	line, err := r.in.ReadSlice(r.lineEnd)
	if err != nil {
		r.long = append(r.long[:0], line...)
		for errors.Is(err, bufio.ErrBufferFull) && len(r.long) <= LongestRow {
			line, err = r.in.ReadSlice(r.lineEnd)
			r.long = append(r.long, line...)
		}
		line = r.long
		switch {
		case len(line) > LongestRow:
			r.line = r.lines + 1
			r.Fail("the line is longer than %d MiB", LongestRow>>20)
		case err != nil && !errors.Is(err, io.EOF):
			r.line = r.lines + 1
			r.Fail("cannot be read to its end: %w", err)
		}
		if r.err != nil || len(line) == 0 {
			return nil, false
		}
	}
	r.lines++
	r.unended = line[len(line)-1] != r.lineEnd
	for len(line) > 0 && (line[len(line)-1] == '\n' || line[len(line)-1] == '\r') {
		line = line[:len(line)-1]
	}
	return line, true
}

// split finds a line's cells. A quoted cell may run on into the next lines if that is allowed.
func (r *Reader) split(line []byte, runOn bool) {
	if bytes.IndexByte(line, '"') >= 0 {
		r.splitQuoted(line, runOn)
	} else {
		r.splitPlain(line)
	}
	if len(r.ends) > MostColumns {
		r.Fail("the row has over %d cells", MostColumns)
	}
}

func (r *Reader) splitPlain(line []byte) {
	ends, delimiter, most := r.ends[:0], r.delimiter, MostColumns+1
	if r.skim > 0 {
		most = r.skim
	}
	for i, b := range line {
		if b == delimiter {
			if ends = append(ends, int32(i)); len(ends) == most {
				r.row, r.ends = line, ends
				return
			}
		}
	}
	ends = append(ends, int32(len(line)))
	r.row, r.ends = line, ends
}

func (r *Reader) splitQuoted(line []byte, runOn bool) {
	r.unquoted, r.ends = r.unquoted[:0], r.ends[:0]
	for more := true; more && len(r.ends) <= MostColumns; {
		if inside, quoted := bytes.CutPrefix(bytes.TrimLeft(line, " "), []byte{'"'}); quoted {
			line = r.unquote(inside, runOn)
		}
		var cell []byte
		cell, line, more = bytes.Cut(line, []byte{r.delimiter})
		r.unquoted = append(r.unquoted, cell...)
		r.ends = append(r.ends, int32(len(r.unquoted)))
		r.unquoted = append(r.unquoted, r.delimiter)
	}
	r.row = r.unquoted
}

// unquote keeps the text up to the closing quote, and returns what follows it.
func (r *Reader) unquote(line []byte, runOn bool) []byte {
	for {
		text, rest, closed := bytes.Cut(line, []byte{'"'})
		r.unquoted = append(r.unquoted, text...)
		switch {
		case closed && len(rest) > 0 && rest[0] == '"':
			r.unquoted, line = append(r.unquoted, '"'), rest[1:]
		case closed:
			// Two stray quotes on different lines would otherwise swallow the rows between them.
			if after := bytes.TrimLeft(rest, " "); r.lines > r.line && len(after) > 0 && after[0] != r.delimiter {
				r.Fail("a quote is opened and not closed")
			}
			return rest
		case !runOn:
			return nil
		default:
			var ok bool
			if line, ok = r.readLine(); !ok || len(r.unquoted) > LongestRow {
				r.Fail("a quote is opened and not closed")
				return nil
			}
			r.unquoted = append(r.unquoted, '\n')
		}
	}
}
