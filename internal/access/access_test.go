package access

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func save(t *testing.T, path, content string) string {
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Error(err)
	}
	return path
}

func TestLogin(t *testing.T) {
	file := save(t, filepath.Join(t.TempDir(), "secret"), "\uFEFFfiled\r\n")
	for _, c := range []struct{ user, password, token, passwordFile, tokenFile, want string }{
		{want: ""},
		{user: "me", password: "pw", want: "Basic bWU6cHc="},
		{token: "abc\n", want: "Bearer abc"},
		{user: "me", password: "pw", tokenFile: file, want: "Bearer filed"},
		{user: "me", token: "abc", passwordFile: file, want: "Basic bWU6ZmlsZWQ="},
		{user: "me", password: "pw", token: "abc", want: "set T or P, but not both"},
		{user: "me", passwordFile: file, tokenFile: file, want: "give a token's file or a password's, but not both"},
		{password: "pw", want: "there is a password, but U is not set"},
		{token: "a\nb", want: "the token must be one line of text"},
		{tokenFile: "hunter2", want: "the token's setting must name a file that holds it: no such file or directory"},
	} {
		t.Setenv("U", c.user)
		t.Setenv("P", c.password)
		t.Setenv("T", c.token)
		credentials, err := Login{UserVariable: "U", PasswordVariable: "P", TokenVariable: "T", PasswordFile: c.passwordFile, TokenFile: c.tokenFile}.Read()
		if err != nil && err.Error() != c.want || err == nil && credentials.header() != c.want {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestARotatedTokenIsPickedUp(t *testing.T) {
	file := save(t, filepath.Join(t.TempDir(), "token"), "first")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		if token == "expiring" {
			save(t, file, "renewed")
			w.WriteHeader(http.StatusUnauthorized)
		}
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s", token, body)
	}))
	defer server.Close()
	credentials, err := Login{TokenFile: file}.Read()
	if err != nil {
		t.Fatal(err)
	}
	client := NewClient(nil, credentials)
	for _, step := range [][2]string{{"first", "first"}, {"later", "later"}, {"", "later"}, {"expiring", "renewed"}} {
		save(t, file, step[0])
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL, strings.NewReader("body"))
		response, err := client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		got, _ := io.ReadAll(response.Body)
		if response.Body.Close(); string(got) != step[1]+" body" {
			t.Errorf("with %q in the file, the server got %q", step[0], got)
		}
	}
	if got := client.Quote("later or renewed"); got != "[secret] or [secret]" {
		t.Errorf("got %q", got)
	}
}

func TestAQuoteNeverHoldsTheSecret(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[A-Z]{2}[A-Z0-9"&/+ ]{0,60}[A-Z]{2}`).Draw(t, "secret")
		client := NewClient(nil, Basic("admin", secret))
		inJSON, _ := json.Marshal(secret)
		echo := rapid.SampledFrom([]string{secret, string(inJSON[1 : len(inJSON)-1]), url.QueryEscape(secret), client.credentials.encode(secret)}).Draw(t, "echo")
		if len(echo) > shortestPiece {
			echo = echo[:rapid.IntRange(shortestPiece, len(echo)).Draw(t, "cut")]
		}
		if got := client.Quote("got\n\x1b(" + echo + ")"); got != `got \x1b([secret])` {
			t.Fatalf("got %q", got)
		}
	})
	if got := NewClient(nil, nil).Quote(strings.Repeat("long ", 9999)); len([]rune(got)) > longestQuote {
		t.Errorf("got %d bytes", len(got))
	}
}

func TestAnEchoThatIsNotHTTPIsHiddenToo(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		connection, _, _ := http.NewResponseController(w).Hijack()
		defer connection.Close()
		fmt.Fprintf(connection, "%s\r\n\r\n", r.Header.Get("Authorization"))
	}))
	defer server.Close()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
	_, err := NewClient(nil, Basic("admin", "hunter2")).Do(request) //nolint:bodyclose // There is no answer.
	if err == nil || !strings.Contains(err.Error(), "[secret]") || strings.Contains(err.Error(), "YWRtaW46") {
		t.Errorf("got %v", err)
	}
}
