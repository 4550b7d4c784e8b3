package main

import (
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyASilentRunIsUnhealthy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		progress := &timedWriter{Writer: io.Discard}
		for _, silence := range []time.Duration{longestSilence, longestSilence + time.Second, time.Second} {
			_, _ = progress.Write([]byte("1/100 requests\n"))
			time.Sleep(silence)
			if err := progress.checkRecent(); (err != nil) != (silence > longestSilence) {
				t.Errorf("after %v of silence: %v", silence, err)
			}
		}
	})
}
