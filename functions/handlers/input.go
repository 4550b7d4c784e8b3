package handlers

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/thaw/thaw/functions/server"
)

// maxLine is the largest body of a function that takes a number or a URL.
const maxLine = 8 << 10

// text returns a body without the byte order mark and white space that editors and shells add.
func text(body []byte) ([]byte, error) {
	if !utf8.Valid(body) {
		return nil, server.BadInput("the body is not UTF-8 text")
	}
	return bytes.TrimSpace(bytes.TrimPrefix(body, byteOrderMark)), nil
}

// ofNumber makes a function whose input is one whole number, from 0 to most.
func ofNumber[N int | uint64](fallback, most N, plan func(N) server.Job) server.Function {
	return server.Function{MaxBody: maxLine, Plan: func(in server.Input) (server.Job, error) {
		digits, err := text(in.Body)
		if err != nil {
			return server.Job{}, err
		}
		if len(digits) == 0 {
			return plan(fallback), nil
		}
		n, err := wholeNumber("the body", string(digits), 0, most)
		if err != nil {
			return server.Job{}, err
		}
		return plan(n), nil
	}}
}

func wholeNumber[N int | uint64](what, digits string, least, most N) (N, error) {
	n, err := strconv.ParseUint(digits, 10, 64)
	switch {
	case strings.Trim(digits, "0123456789") != "", errors.Is(err, strconv.ErrSyntax), n < uint64(least):
		return 0, server.BadInput("%s is %.40q; want a whole number from %d to %d", what, digits, least, most)
	case n > uint64(most):
		return 0, server.TooLarge("%s is %.40q; the limit is %d", what, digits, most)
	}
	return N(n), nil
}

var byteOrderMark = []byte("\ufeff")
