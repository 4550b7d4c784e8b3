// Package guard decides who may call a server: programs on this machine, or those that know a secret.
package guard

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// IsLoopback tells whether a host is this machine by its very name.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// SplitListen checks an address to listen on.
func SplitListen(address string) (host, port string, err error) {
	if host, port, err = net.SplitHostPort(address); err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", "", fmt.Errorf("address %q must be a host and a port, such as 127.0.0.1:8080", address)
	}
	return host, port, nil
}

// LocalProgram refuses a request to loopback that a web page may have made. The error wants a subject before it.
func LocalProgram(r *http.Request) error {
	if r.Header.Get("Origin") != "" || r.Header.Get("Sec-Fetch-Site") != "" {
		return errors.New("is not open to browsers: use a program such as curl")
	}
	// A page whose own name was pointed at loopback may send neither header.
	if !IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
		return errors.New("must be addressed as localhost or by a loopback address")
	}
	return nil
}

// Matches compares a guess with a secret in constant time.
func Matches(guess, secret string) bool {
	// Digests have one length, so the comparison does not reveal the secret's.
	got, want := sha256.Sum256([]byte(guess)), sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
