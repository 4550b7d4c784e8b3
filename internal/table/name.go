package table

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// LongestName is that of a function, in bytes.
const LongestName = 512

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
	}
	return nil
}
