package demand

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/thaw/thaw/internal/openfaas"
)

// longestLine is passed only by a made-up name, so longer lines are skipped.
const longestLine = 64 << 10

var bucketPrefix = []byte(openfaas.MetricSeconds + "_bucket")

// parse adds a page in Prometheus's text format. Nine lines in ten are of no use here, and the library's
// parser, which builds them all, would take longer than a tick may. The tests hold this one to its results.
func (s *snapshot) parse(page *bufio.Reader) error {
	for number := 1; ; number++ {
		line, err := page.ReadSlice('\n')
		whole := err == nil
		atEnd := len(line) == 0
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = page.ReadSlice('\n')
		}
		switch {
		case whole:
			if !bytes.HasPrefix(line, bucketPrefix) && !s.parseLine(line[:len(line)-1]) {
				return fmt.Errorf("line %d is not in Prometheus's text format", number)
			}
		case errors.Is(err, io.EOF) && (atEnd || len(line) < page.Size() && len(skipBlanks(line)) == 0):
			return nil
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return fmt.Errorf("it is cut short in line %d", number)
		case err != nil:
			return err
		}
	}
}

func (s *snapshot) parseLine(line []byte) bool {
	name, rest := cutName(skipBlanks(line))
	kind := functionMetrics[string(name)]
	if kind == unwanted {
		if kind = processMetrics[string(name)]; kind == unwanted {
			return true
		}
	}
	var function, code []byte
	if rest = skipBlanks(rest); len(rest) > 0 && rest[0] == '{' {
		if function, code, rest = cutLabels(rest[1:]); rest == nil {
			return false
		}
	}
	number, rest := cutWord(rest)
	value, err := strconv.ParseFloat(string(number), 64)
	var milliseconds int64
	if number, rest = cutWord(rest); len(number) > 0 && err == nil {
		milliseconds, err = strconv.ParseInt(string(number), 10, 64)
	}
	if err != nil || len(skipBlanks(rest)) > 0 {
		return false
	}
	s.add(kind, function, code, value, float64(milliseconds)/1000)
	return true
}

// cutLabels reads up to the closing brace. Rest is nil if the labels are malformed.
func cutLabels(text []byte) (function, code, rest []byte) {
	for {
		if text = skipBlanks(text); len(text) > 0 && text[0] == '}' {
			return function, code, text[1:]
		}
		var name, value []byte
		if name, text = cutName(text); len(name) == 0 {
			name, text = cutQuoted(text)
		}
		if text = skipBlanks(text); len(text) == 0 || text[0] != '=' {
			return nil, nil, nil
		}
		if value, text = cutQuoted(skipBlanks(text[1:])); text == nil {
			return nil, nil, nil
		}
		switch string(name) {
		case openfaas.FunctionLabel:
			function = value
		case openfaas.CodeLabel:
			code = value
		}
		if text = skipBlanks(text); len(text) > 0 && text[0] == ',' {
			text = text[1:]
		} else if len(text) == 0 || text[0] != '}' {
			return nil, nil, nil
		}
	}
}

var unescaper = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n")

// cutQuoted gives a nil rest unless text begins with a whole quoted string.
func cutQuoted(text []byte) (value, rest []byte) {
	if len(text) == 0 || text[0] != '"' {
		return nil, nil
	}
	escaped := false
	for at := 1; at < len(text); at++ {
		switch c := text[at]; {
		case c == '\\':
			escaped = true
			at++
		case c == '"' && escaped:
			return []byte(unescaper.Replace(string(text[1:at]))), text[at+1:]
		case c == '"':
			return text[1:at], text[at+1:]
		}
	}
	return nil, nil
}

func cutName(text []byte) (name, rest []byte) {
	for at, c := range text {
		if (c|0x20)-'a' >= 26 && c != '_' && c-'0' >= 10 && c != ':' {
			return text[:at], text[at:]
		}
	}
	return text, text[len(text):]
}

func cutWord(text []byte) (word, rest []byte) {
	text = skipBlanks(text)
	at := 0
	for at < len(text) && !blank(text[at]) {
		at++
	}
	return text[:at], text[at:]
}

func skipBlanks(text []byte) []byte {
	for len(text) > 0 && blank(text[0]) {
		text = text[1:]
	}
	return text
}

func blank(c byte) bool { return c == ' ' || c == '\t' }
