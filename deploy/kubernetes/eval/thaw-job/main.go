// Command thaw-job is thaw with what a Kubernetes Job needs around it: a health check, and a way to get
// its results out of an image that has no tar.
//
//	thaw-job ARG...   runs thaw
//	thaw-job hold     waits, healthy while the working folder can be read
//	thaw-job pack     writes the folder "results" to standard output, as a tar archive
package main

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/thaw/thaw/harness"
	"github.com/thaw/thaw/internal/cli"
)

const (
	healthAddress = ":8081"
	// longestSilence is how long a run may print nothing. It prints every 10 s, except while it prepares.
	longestSilence = 30 * time.Minute
	resultsFolder  = "results"
)

func main() {
	switch strings.Join(os.Args[1:], " ") {
	case "hold":
		go serveHealth(func() error {
			_, err := os.ReadDir(".")
			return err
		})
		stop := make(chan os.Signal, 1)
		signal.Notify(stop, os.Interrupt, syscall.SIGTERM)
		<-stop
	case "pack":
		exitOn(pack(os.Stdout))
	default:
		progress := &timedWriter{Writer: os.Stderr}
		progress.wroteAt.Store(new(time.Now()))
		go serveHealth(progress.checkRecent)
		os.Exit(harness.Main(context.Background(), os.Args[1:], os.Stdout, progress))
	}
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "thaw-job:", err)
		os.Exit(cli.Failed)
	}
}

func serveHealth(check func() error) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
	server := &http.Server{Addr: healthAddress, Handler: mux, ReadTimeout: 10 * time.Second}
	exitOn(server.ListenAndServe())
}

type timedWriter struct {
	io.Writer
	wroteAt atomic.Pointer[time.Time]
}

func (w *timedWriter) Write(text []byte) (int, error) {
	w.wroteAt.Store(new(time.Now()))
	return w.Writer.Write(text)
}

func (w *timedWriter) checkRecent() error {
	if silence := time.Since(*w.wroteAt.Load()); silence > longestSilence {
		return fmt.Errorf("thaw has shown no progress for %v", silence.Round(time.Second))
	}
	return nil
}

func pack(w io.Writer) error {
	if _, err := os.Stat(resultsFolder); errors.Is(err, fs.ErrNotExist) {
		return errors.New("no run has saved results yet")
	}
	archive := tar.NewWriter(w)
	return errors.Join(archive.AddFS(os.DirFS(resultsFolder)), archive.Close())
}
