package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// LongestName is that of a function, in bytes.
const LongestName = 512

var formulaErrors = []string{"#N/A", "#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!", "#ERROR!"}

// CheckName refuses a cell that cannot be a function's name.
func CheckName(name string) error {
	switch {
	case name == "":
		return errors.New("the row names no function")
	case len(name) > LongestName:
		return fmt.Errorf("the function's name %s is longer than %d bytes", Quote(name), LongestName)
	case !utf8.ValidString(name):
		return fmt.Errorf("the function's name %s is not in UTF-8: save the file as CSV UTF-8", Quote(name))
	case strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("the function's name %s holds a line break or another control character", Quote(name))
	case slices.Contains(formulaErrors, name):
		return fmt.Errorf("the function's name is %s, a spreadsheet's error: restore the name, in a column formatted as text", name)
	}
	return nil
}

// FoldName is the same for names that a reader would take for one: those that differ in letter case, in width,
// in how an accent is encoded, or by invisible characters.
func FoldName(name string) string {
	return strings.Map(func(letter rune) rune {
		if letter >= utf8.RuneSelf && unicode.Is(unicode.Cf, letter) {
			return -1
		}
		return unicode.ToLower(letter)
	}, norm.NFKC.String(name))
}

// IsTotal says whether a name is what a spreadsheet puts beside its sums.
func IsTotal(name string) bool {
	return slices.Contains([]string{"Total", "TOTAL", "Totals", "Grand Total"}, strings.TrimSuffix(name, ":"))
}

// FailAsTotal refuses a row of sums, which would count everything twice.
func (r *Reader) FailAsTotal(name string) {
	r.Fail("%s looks like a row of sums: remove it, or if it is a function, write its name in lower case", Quote(name))
}
