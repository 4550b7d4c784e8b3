package handlers

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"
)

func TestFetcher(t *testing.T) {
	forbidden := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a server that is not on the list was reached")
	}))
	defer forbidden.Close()

	mux := http.NewServeMux()
	mux.HandleFunc("/page", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "the page") })
	mux.Handle("/near", http.RedirectHandler("/page", http.StatusFound))
	mux.Handle("/away", http.RedirectHandler(forbidden.URL, http.StatusFound))
	mux.Handle("/near-then-away", http.RedirectHandler("/away", http.StatusFound))
	mux.Handle("/loop", http.RedirectHandler("/loop", http.StatusFound))
	mux.HandleFunc("/endless", func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 1<<16))
		}
	})
	mux.HandleFunc("/bomb", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		defer packed.Close()
		_, _ = packed.Write(make([]byte, 2*maxPage))
	})
	allowed := httptest.NewServer(mux)
	defer allowed.Close()

	for _, test := range []struct {
		url    string
		status int
		part   string
	}{
		{"", 200, "Sample page"},
		{allowed.URL + "/page\n", 200, "the page"},
		{allowed.URL + "/near", 200, "the page"},
		{allowed.URL + "/away", 400, "redirect's target has the origin"},
		{allowed.URL + "/near-then-away", 400, "not in fetch_allow"},
		{allowed.URL + "/loop", 502, "over 5 redirects"},
		{allowed.URL + "/missing", 502, "404"},
		{allowed.URL + "/endless", 413, "the page is over"},
		{allowed.URL + "/bomb", 413, "the page is over"},
		{forbidden.URL, 400, "not in fetch_allow"},
		{allowed.URL + "@" + strings.TrimPrefix(forbidden.URL, "http://"), 400, "user name"},
		{strings.Replace(allowed.URL, "http", "https", 1), 400, "not in fetch_allow"},
		{strings.Replace(allowed.URL, "http", "ftp", 1), 400, "not an http"},
		{"://", 400, "not a URL"},
	} {
		call{name: "http-fetcher", body: test.url, allow: allowed.URL + "/"}.want(t, test.status, test.part)
	}
	call{name: "http-fetcher", body: forbidden.URL}.want(t, 400, "not in fetch_allow")
}

func TestFetcherGivesUpOnAStalledPage(t *testing.T) {
	stalled := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	defer stalled.Close()
	f, err := newFetcher(stalled.URL)
	if err != nil {
		t.Fatal(err)
	}
	if f.client.Timeout != fetchTimeout {
		t.Fatalf("the time-out is %v", f.client.Timeout)
	}
	f.client.Timeout = 50 * time.Millisecond
	if _, err := f.get(t.Context(), stalled.URL); err == nil || !strings.Contains(upstreamError(err).Error(), "in time") {
		t.Errorf("got %v, want a time-out", err)
	}
}

func TestAllowList(t *testing.T) {
	f, err := newFetcher("https://One.test, http://two.test:8080/\nhttp://[::1]")
	if err != nil {
		t.Fatal(err)
	}
	for address, want := range map[string]bool{
		"https://one.test:443/a": true, "HTTP://TWO.test:8080": true, "http://[::1]:80": true,
		"http://one.test": false, "https://one.test.other.test": false, "https://a.one.test": false, "http://two.test": false,
	} {
		target, _ := url.Parse(address)
		if err := f.permit("it", target); (err == nil) != want {
			t.Errorf("%s: got %v, want allowed=%t", address, err, want)
		}
	}
	for _, entry := range []string{"one.test", "*", "https://*.test", "https://one.test/only", "https://one.test?a", "ftp://one.test"} {
		if _, err := newFetcher(entry); err == nil {
			t.Errorf("%q was accepted", entry)
		}
	}
}
