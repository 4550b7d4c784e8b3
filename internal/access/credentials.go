package access

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// rememberedSecrets covers the requests that are under way when a secret is replaced.
const rememberedSecrets = 4

// Credentials are a bearer token, or a user and password, or nothing.
type Credentials struct {
	// user is empty for a token.
	user string
	// file is empty unless the secret can be read again.
	file string

	mu sync.Mutex
	// secrets are the latest that were sent, the current one last.
	secrets []string
}

// Basic returns a user and a password that never changes.
func Basic(user, password string) *Credentials {
	return &Credentials{user: user, secrets: []string{password}}
}

// Login says where one server's credentials are. No flag holds a secret, since other users can read a command line.
type Login struct {
	// User is for a server that has only one. Otherwise UserVariable names it.
	User, UserVariable             string
	PasswordFile, PasswordVariable string
	TokenFile, TokenVariable       string
}

// Read finds the credentials. If a file is named, no secret is taken from the environment.
func (l Login) Read() (*Credentials, error) {
	if l.PasswordFile != "" || l.TokenFile != "" {
		l.PasswordVariable, l.TokenVariable = "", ""
	}
	password, badPassword := Secret("password", l.PasswordFile, l.PasswordVariable)
	token, badToken := Secret("token", l.TokenFile, l.TokenVariable)
	if err := errors.Join(badPassword, badToken); err != nil {
		return nil, err
	}
	if l.UserVariable != "" {
		l.User = os.Getenv(l.UserVariable)
	}
	switch token = strings.TrimSpace(token); {
	case token != "" && password != "" && l.TokenFile != "":
		return nil, errors.New("give a token's file or a password's, but not both")
	case token != "" && password != "":
		return nil, fmt.Errorf("set %s or %s, but not both", l.TokenVariable, l.PasswordVariable)
	case !oneLine(token):
		return nil, errors.New("the token must be one line of text")
	case token != "":
		return &Credentials{file: rereadable(l.TokenFile), secrets: []string{token}}, nil
	case l.User != "":
		return &Credentials{user: l.User, file: rereadable(l.PasswordFile), secrets: []string{password}}, nil
	case password != "":
		return nil, fmt.Errorf("there is a password, but %s is not set", l.UserVariable)
	}
	return &Credentials{}, nil
}

// Secret reads the file if one is named, and otherwise the variable, which may be unset. Errors call it what.
func Secret(what, file, variable string) (string, error) {
	if file == "" {
		return os.Getenv(variable), nil
	}
	content, err := os.ReadFile(file)
	if unread, ok := errors.AsType[*fs.PathError](err); ok {
		// The name is not repeated, since it may be the secret itself.
		return "", fmt.Errorf("the %s's setting must name a file that holds it: %w", what, unread.Err)
	}
	secret := strings.TrimSpace(strings.TrimPrefix(string(content), "\uFEFF"))
	if err == nil && secret == "" {
		err = fmt.Errorf("%s: the %s file is empty", file, what)
	}
	return secret, err
}

func oneLine(text string) bool { return !strings.ContainsFunc(text, unicode.IsControl) }

// rereadable is empty for a pipe, which gives its secret only once.
func rereadable(file string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return file
}

// header reads the file each time, which costs far less than the request. One that is being replaced may be
// missing or empty for a moment, and then the last secret stands.
func (c *Credentials) header() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.secrets) == 0 {
		return ""
	}
	if c.file != "" {
		if secret, err := Secret("secret", c.file, ""); err == nil && oneLine(secret) && secret != c.secrets[len(c.secrets)-1] {
			c.secrets = append(c.secrets[max(0, len(c.secrets)+1-rememberedSecrets):], secret)
		}
	}
	secret := c.secrets[len(c.secrets)-1]
	if c.user == "" {
		return "Bearer " + secret
	}
	return "Basic " + c.encode(secret)
}

func (c *Credentials) encode(password string) string {
	return base64.StdEncoding.EncodeToString([]byte(c.user + ":" + password))
}

func (c *Credentials) recent() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.secrets)
}
