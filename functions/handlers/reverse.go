package handlers

import (
	"bytes"
	"context"
	"unicode"
	"unicode/utf8"

	"github.com/thaw/thaw/functions/server"
)

func reverseString(in server.Input) (server.Job, error) {
	input, err := text(in.Body)
	if err != nil {
		return server.Job{}, err
	}
	if len(input) == 0 {
		input = bytes.Repeat([]byte("The quick brown fox jumps over the lazy dog."), 1000)
	}
	return server.Job{Memory: len(input) + 1, Run: func(ctx context.Context) (server.Output, error) {
		reversed, err := reverse(ctx, input)
		return server.Output{ContentType: server.PlainText, Body: append(reversed, '\n')}, err
	}}, nil
}

// reverse reverses code points, but keeps each combining mark after the letter that carries it.
func reverse(ctx context.Context, input []byte) ([]byte, error) {
	out := make([]byte, 0, len(input)+1)
	for start, count := len(input), 1; start > 0; count++ {
		r, size := utf8.DecodeLastRune(input[:start])
		if start -= size; start == 0 || !unicode.IsMark(r) {
			out = append(out, input[start:]...)
			input = input[:start]
		}
		if count%(1<<15) == 0 {
			if err := checkpoint(ctx); err != nil {
				return nil, err
			}
		}
	}
	return out, nil
}
