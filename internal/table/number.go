package table

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// unsettled stands for the decimal mark of a file that was searched for it in vain.
const unsettled = '?'

var missingWords = []string{"NaN", "NA", "N/A", "#N/A", "null", "none", "nil", `\N`, "-", "–", "—"}

// Missing says whether a cell is empty, or holds one of the usual words for that.
func Missing(cell []byte) bool {
	if len(cell) == 0 {
		return true
	}
	if isDigit(cell[0]) || len(cell) > len("null") {
		return false
	}
	return slices.ContainsFunc(missingWords, func(word string) bool { return strings.EqualFold(word, string(cell)) })
}

// Number reads a cell as a finite number, with a decimal point or comma and perhaps grouped digits.
// It is false if the cell is Missing, or if it is no number, which also fails the reader.
func (r *Reader) Number(column int) (float64, bool) {
	cell := r.Cell(column)
	if Missing(cell) {
		return 0, false
	}
	return r.NumberIn(column, cell)
}

// NumberIn is Number for a part of the cell, such as what comes before a unit.
func (r *Reader) NumberIn(column int, text []byte) (float64, bool) {
	mark, sure := decimalMark(text)
	switch {
	case !sure:
		if mark = r.settle(column, mark); mark == unsettled {
			r.Reject(column, "is ambiguous, and no other row shows whether its mark groups thousands: write it with no grouping, or with one more decimal")
			return 0, false
		}
	case mark != 0:
		r.decimal = mark
	}
	value, ok := parseNumber(text, mark)
	if !ok {
		r.Reject(column, "is not a number")
	}
	return value, ok
}

// Count reads a cell as a whole number from 0 to most. One that is Missing is 0.
func (r *Reader) Count(column int, most int64) int64 {
	cell := r.padded(column)
	if len(cell) == 1 && cell[0] == '0' {
		return 0
	}
	var count int64
	digits := 0
	for ; digits < len(cell) && isDigit(cell[digits]) && count <= most; digits++ {
		count = 10*count + int64(cell[digits]-'0')
	}
	if rest := cell[digits:]; count <= most && (len(rest) == 0 || string(rest) == ".0" || string(cell) == "NaN") {
		return count
	}
	var value float64
	if mark, sure := decimalMark(r.Cell(column)); !sure && r.settle(column, mark) == unsettled {
		// Nobody writes a count with three decimals.
		value, _ = parseNumber(r.Cell(column), otherMark(mark))
	} else {
		value, _ = r.Number(column)
	}
	if value < 0 || value > float64(most) || value != math.Trunc(value) {
		r.Reject(column, "is not a whole number from 0 to %d", most)
		return 0
	}
	return int64(value)
}

// decimalMark finds the mark that a number shows to be the decimal one, or 0. If it is not sure, as in 1,234,
// the mark is the one that the number holds.
func decimalMark(text []byte) (mark byte, sure bool) {
	last := len(text) - 1
	for last >= 0 && text[last] != '.' && text[last] != ',' {
		last--
	}
	if last < 0 {
		return 0, true
	}
	mark = text[last]
	whole, fraction := text[:last], text[last+1:]
	if bytes.IndexByte(whole, mark) >= 0 {
		return otherMark(mark), true
	}
	if len(whole) > 0 && (whole[0] == '-' || whole[0] == '+') {
		whole = whole[1:]
	}
	grouped := len(fraction) == 3 && len(whole) >= 1 && len(whole) <= 3 && whole[0] != '0' && allDigits(whole) && allDigits(fraction)
	return mark, !grouped
}

// settle decides the decimal mark for a number that holds one mark in a doubtful place, by the other rows.
func (r *Reader) settle(column int, held byte) byte {
	if r.decimal == 0 && (held == ',' || r.delimiter != ',') {
		r.decimal = r.searchDecimal(column)
	}
	// A point is decimal unless there is a sign of a country where it is not.
	if held == '.' && r.decimal != ',' && (r.decimal != unsettled || r.delimiter != ';') {
		return '.'
	}
	return r.decimal
}

func (r *Reader) searchDecimal(column int) byte {
	again, err := r.reopen()
	if err != nil {
		r.err = err
		return unsettled
	}
	defer again.Close()
	for again.Next() {
		text := bytes.TrimRightFunc(again.Cell(column), func(letter rune) bool { return letter < '0' || letter > '9' })
		if mark, sure := decimalMark(text); sure && mark != 0 {
			return mark
		}
	}
	if r.err == nil {
		r.err = again.err
	}
	return unsettled
}

var (
	// groupedDigits allows India's groups of two.
	groupedDigits = regexp.MustCompile(`^[-+]?\d{1,3}(?:(?:[.,' ’\x{a0}\x{202f}]\d{2,3})*[.,' ’\x{a0}\x{202f}]\d{3})$`)
	groupMarks    = strings.NewReplacer(".", "", ",", "", "'", "", " ", "", "’", "", "\u00a0", "", "\u202f", "")
)

func parseNumber(text []byte, mark byte) (float64, bool) {
	if mark != ',' {
		if value, ok := parseDecimal(string(text)); ok {
			return value, true
		}
	}
	whole, fraction, marked := strings.Cut(string(text), string(mark))
	if !allDigits([]byte(whole)) && groupedDigits.MatchString(whole) {
		whole = groupMarks.Replace(whole)
	}
	if marked {
		whole += "." + fraction
	}
	return parseDecimal(whole)
}

// parseDecimal leaves out the infinities and hexadecimals that strconv also reads.
func parseDecimal(text string) (float64, bool) {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsInf(value, 0) || math.IsNaN(value) || strings.IndexByte(text, 'x') >= 0 || strings.IndexByte(text, 'X') >= 0 {
		return 0, false
	}
	return value, true
}

func otherMark(mark byte) byte { return '.' + ',' - mark }

func isDigit(b byte) bool { return b >= '0' && b <= '9' }

func allDigits(text []byte) bool {
	for _, b := range text {
		if !isDigit(b) {
			return false
		}
	}
	return true
}
