package server

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
)

// Function is what a replica serves.
type Function struct {
	// MaxBody is the largest request body in bytes, at most the constant of that name.
	MaxBody int
	// Plan checks the input, using little time and memory, and returns the work that it calls for.
	Plan func(Input) (Job, error)
}

// Input is what a request gave a function.
type Input struct {
	Body  []byte
	Query url.Values
}

// Job is work that waits until its memory is free.
type Job struct {
	// Memory bounds the bytes that Run holds at once, its output included. It is at most MaxJobMemory.
	Memory int
	// Run must return its context's error soon after that ends.
	Run func(context.Context) (Output, error)
}

// Output is a function's result.
type Output struct {
	ContentType string
	Body        []byte
}

// Error is a failure with the HTTP status that reports it.
type Error struct {
	Status int
	Cause  string
}

func (e *Error) Error() string { return e.Cause }

// Errorf returns an Error.
func Errorf(status int, format string, args ...any) error {
	return &Error{Status: status, Cause: fmt.Sprintf(format, args...)}
}

// BadInput returns an Error with status 400.
func BadInput(format string, args ...any) error {
	return Errorf(http.StatusBadRequest, format, args...)
}

// TooLarge returns an Error with status 413.
func TooLarge(format string, args ...any) error {
	return Errorf(http.StatusRequestEntityTooLarge, format, args...)
}

// PlainText is the content type of text.
const PlainText = "text/plain; charset=utf-8"

// Text returns a line of text as an Output.
func Text(line string) Output {
	return Output{ContentType: PlainText, Body: []byte(line + "\n")}
}
