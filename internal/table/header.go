package table

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The header must come within so many lines and bytes.
const (
	mostTitles     = 1000
	mostTitleBytes = 1 << 20
)

// Header names a table's columns.
type Header struct {
	// Names are as written. Keys are their letters and digits in lower case, so "Duration (ms)" is "durationms".
	Names, Keys []string
}

// Column finds the first of the keys that the header has, or is -1.
func (h Header) Column(keys ...string) int {
	for _, key := range keys {
		if column := slices.Index(h.Keys, key); column >= 0 {
			return column
		}
	}
	return -1
}

// Has says whether every key is there.
func (h Header) Has(keys ...string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool { return h.Column(key) < 0 })
}

// Column is the header's Column, but fails if two columns answer to the key, or if a part of its name is lost.
func (r *Reader) Column(keys ...string) int {
	column := r.Header.Column(keys...)
	if column >= 0 && slices.Contains(r.Header.Keys[column+1:], r.Header.Keys[column]) {
		r.Fail("two columns are named %s: remove or rename one", Quote(r.Header.Names[column]))
	}
	// Without its µ, "duration (µs)" would be in seconds.
	if column >= 0 && strings.ContainsRune(r.Header.Names[column], utf8.RuneError) {
		r.Fail("the column's name %s has a character that is not in UTF-8: type it again, and save the file as CSV UTF-8", Quote(r.Header.Names[column]))
	}
	return column
}

// NoHeaderError says that no line was accepted as the header.
type NoHeaderError struct {
	Path string
	// First is the first line with any text, if there is one.
	First string
}

// wholeInQuotes is a row that a spreadsheet opened with the wrong delimiter, and saved again.
var wholeInQuotes = regexp.MustCompile(`^"\w+([,;]\w+)+"$`)

func (e *NoHeaderError) Error() string {
	switch {
	case e.First == "":
		return e.Path + " is empty"
	case strings.ContainsRune(e.First, 0):
		return e.Path + " is not text in UTF-8, or in UTF-16 with a byte-order mark"
	case wholeInQuotes.MatchString(e.First):
		return fmt.Sprintf("%s: found no known header; the line %s is all in one cell, so split it into columns", e.Path, Quote(e.First))
	}
	return fmt.Sprintf("%s: found no known header; the file begins %s", e.Path, Quote(e.First))
}

func (r *Reader) findHeader(accept func(Header) bool) {
	// Spreadsheets on a Mac can end lines with a carriage return alone.
	// A failure to read comes again with the next read.
	start, _ := r.in.Peek(bufferSize)
	if !bytes.Contains(start, []byte{'\n'}) && bytes.Contains(bytes.TrimRight(start, "\r"), []byte{'\r'}) {
		r.lineEnd = '\r'
	}
	delimiters := []byte(",;\t|")
	var titles [][]byte
	for size := 0; r.lines < mostTitles && size < mostTitleBytes; {
		line, ok := r.readLine()
		if !ok {
			break
		}
		r.line, size = r.lines, size+len(line)
		if named, ok := bytes.CutPrefix(bytes.Trim(line, `"`), []byte("sep=")); ok && len(named) > 0 {
			delimiters = append(delimiters, named[0])
			continue
		}
		for _, r.delimiter = range delimiters {
			if r.split(line, false); r.err == nil && len(r.ends) > 1 && accept(r.asHeader()) {
				r.split(line, true)
				r.Header = r.asHeader()
				r.keepTitles(titles)
				return
			}
		}
		if len(bytes.Trim(line, " \t,;|\"")) > 0 {
			titles = append(titles, bytes.Clone(line))
		}
	}
	if r.err == nil {
		r.err = &NoHeaderError{Path: r.Path, First: string(bytes.Join(titles[:min(1, len(titles))], nil))}
	}
}

func (r *Reader) asHeader() Header {
	names := r.cells(len(r.ends))
	for len(names) > 1 && names[len(names)-1] == "" {
		names = names[:len(names)-1]
	}
	keys := make([]string, len(names))
	for i, name := range names {
		keys[i] = Key(name)
	}
	return Header{Names: names, Keys: keys}
}

// Key is what a column of this name answers to.
func Key(name string) string {
	return strings.Map(func(letter rune) rune {
		if unicode.IsLetter(letter) || unicode.IsDigit(letter) {
			return unicode.ToLower(letter)
		}
		return -1
	}, name)
}

// keepTitles undoes the quotes and the empty cells that a spreadsheet adds to a line of text.
func (r *Reader) keepTitles(lines [][]byte) {
	for _, line := range lines {
		r.split(line, false)
		cells := make([][]byte, len(r.ends))
		for i := range cells {
			cells[i] = r.padded(i)
		}
		r.Titles = append(r.Titles, string(bytes.Trim(bytes.Join(cells, []byte{r.delimiter}), " \t"+string(r.delimiter))))
	}
}
