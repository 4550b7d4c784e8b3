package access

import (
	"encoding/json"
	"errors"
	"html"
	"net"
	"net/url"
	"strings"

	"github.com/thaw/thaw/internal/plain"
)

const (
	// LongestText is as many bytes as Quote looks at.
	LongestText  = 4096
	longestQuote = 300
	// shortestPiece is how much of a secret is recognised, so that one which was cut or wrapped is still hidden.
	shortestPiece = 8
)

// Quote makes a server's words safe to show: short, printable, and without the credentials, which it may repeat.
func (c *Client) Quote(text string) string {
	text = text[:min(len(text), LongestText)]
	hidden := make([]bool, len(text))
	for _, secret := range c.credentials.spellings() {
		piece := min(len(secret), shortestPiece)
		for at := 0; at+piece <= len(text); at++ {
			if strings.Contains(secret, text[at:at+piece]) {
				for i := range piece {
					hidden[at+i] = true
				}
			}
		}
	}
	var shown strings.Builder
	for at := range len(text) {
		if !hidden[at] {
			shown.WriteByte(text[at])
		} else if at == 0 || !hidden[at-1] {
			shown.WriteString("[secret]")
		}
	}
	return plain.Shorten(plain.Printable(shown.String()), longestQuote)
}

// spellings are the forms in which a server might repeat a secret.
func (c *Credentials) spellings() []string {
	var all []string
	for _, secret := range c.recent() {
		if secret == "" {
			continue
		}
		inJSON, _ := json.Marshal(secret)
		all = append(all, secret, string(inJSON[1:len(inJSON)-1]), html.EscapeString(secret), url.QueryEscape(secret))
		if c.user != "" {
			all = append(all, c.encode(secret))
		}
	}
	return all
}

// Hide quotes an error that may hold a server's words. errors.Is and errors.As still see the cause.
func (c *Client) Hide(err error) error { return quotedError{c.Quote(err.Error()), err} }

type quotedError struct {
	text  string
	cause error
}

func (e quotedError) Error() string { return e.text }
func (e quotedError) Unwrap() error { return e.cause }

// Timeout is what a url.Error asks of the error that it holds.
func (e quotedError) Timeout() bool {
	cause, ok := errors.AsType[net.Error](e.cause)
	return ok && cause.Timeout()
}
