package progress

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestALogGetsAPlainLineNowAndThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		ctx, task := Begin(To(t.Context(), &log), "Reading a\x1b[2J.csv")
		for second := 1; second <= 25; second++ {
			time.Sleep(time.Second)
			Report(ctx, second, 40)
		}
		task.End()
		want := `Reading a\x1b[2J.csv (25%, about 30s left)` + "\n" + `Reading a\x1b[2J.csv (50%, about 20s left)` + "\n"
		if log.String() != want {
			t.Errorf("got %q", &log)
		}
	})
}

func TestPartsShareOutATask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		ctx, task := Begin(To(t.Context(), &log), "")
		inner := Part(Part(ctx, 1, 1, 2), 0, 2, 4)
		task.Describe("Second half")
		time.Sleep(time.Hour)
		Report(inner, 1, 2)
		if want := "Second half (62%, about 36m left)\n"; log.String() != want {
			t.Errorf("got %q, want %q", &log, want)
		}
	})
}

func TestATerminalGetsOneLineThatFitsAndIsRemoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var screen strings.Builder
		task := NewTask(&screen, "Simulating a policy with a long name")
		task.columns = 36
		time.Sleep(logEvery)
		task.Set(0.5)
		task.Set(0.6)
		task.Say("Done")
		task.End()
		if want := clearLine + "Simulating a… (50%, about 10s left)" + clearLine + "Done\n"; screen.String() != want {
			t.Errorf("got %q, want %q", &screen, want)
		}
	})
}

func TestShortWorkIsSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		ctx, task := Begin(To(t.Context(), &log), "Reading")
		Report(ctx, 1, 2)
		task.End()
		if log.Len() > 0 {
			t.Errorf("got %q", &log)
		}
	})
}
