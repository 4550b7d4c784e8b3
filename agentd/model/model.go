// Package model reads and saves the model that a SPEC names, on behalf of a policy, which does no I/O.
package model

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/thaw/thaw/agentd/policy"
)

// TokenVariable holds the token of the learning service.
const TokenVariable = "THAW_TOKEN"

const (
	largest      = 256 << 20
	fetchTimeout = 30 * time.Second
)

// Load gives the SPEC its model, from a file or a URL. A policy that learns as it runs may begin with no file.
func Load(ctx context.Context, spec policy.Spec) (policy.Spec, error) {
	source := spec.Value(policy.ModelKey)
	if source == "" {
		return spec, nil
	}
	if isURL(source) && strings.Contains(source, "@") {
		// The SPEC is not repeated, since it may hold a password.
		return spec, fmt.Errorf("policy %s: a model's URL may hold no user or password; set %s", spec.Kind.Name, TokenVariable)
	}
	content, err := read(ctx, source)
	if errors.Is(err, fs.ErrNotExist) && File(spec) != "" {
		return spec, nil
	}
	if err == nil && len(content) == 0 {
		err = fmt.Errorf("%s is empty", source)
	}
	if err == nil {
		if spec, err = spec.WithModel(content); err != nil {
			err = fmt.Errorf("%s: %w", source, err)
		}
	}
	if err != nil {
		return spec, fmt.Errorf("policy %s: %w", spec.Kind.Name, err)
	}
	return spec, nil
}

// File is where Save writes. It is empty unless the policy learns as it runs and its model is a file.
func File(spec policy.Spec) string {
	source := spec.Value(policy.ModelKey)
	if source == "" || isURL(source) {
		return ""
	}
	if _, learns := spec.New().(policy.Learner); !learns {
		return ""
	}
	return source
}

// Save replaces the SPEC's File, if it has one, with what its policy has learned. It never undoes another run's learning.
func Save(spec policy.Spec, learned policy.Policy) error {
	learner, learns := learned.(policy.Learner)
	source := spec.Value(policy.ModelKey)
	if !learns || source == "" || isURL(source) {
		return nil
	}
	content, err := learner.Model()
	if err != nil {
		return err
	}
	return unlessKept(source, func(file string) error {
		if now, _ := os.ReadFile(file); !bytes.Equal(now, spec.Model()) {
			return errors.New("something else has changed it since it was loaded, so it is left as it is")
		}
		return replace(file, content)
	})
}

func isURL(source string) bool {
	scheme, _, found := strings.Cut(source, "://")
	return found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

func read(ctx context.Context, source string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	var body io.ReadCloser
	var err error
	if isURL(source) {
		body, err = fetch(ctx, source)
	} else {
		body, err = os.Open(source)
	}
	if err != nil {
		return nil, err
	}
	defer body.Close()
	content, err := io.ReadAll(io.LimitReader(body, largest+1))
	if len(content) > largest {
		return nil, fmt.Errorf("%s is larger than a model may be, %d MiB", source, largest>>20)
	}
	return content, err
}

// client follows no redirect, which could carry the token elsewhere.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func fetch(ctx context.Context, address string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	if token := strings.TrimSpace(os.Getenv(TokenVariable)); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the learning service: %w", err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 300))
	cause := fmt.Errorf("%s: %q", response.Status, strings.TrimSpace(string(answer)))
	if response.StatusCode == http.StatusUnauthorized {
		cause = fmt.Errorf("%s; set %s to the service's token", response.Status, TokenVariable)
	}
	return nil, &url.Error{Op: "Get", URL: address, Err: cause}
}
