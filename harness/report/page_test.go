package report_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/thaw/thaw/harness/report"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/harness/train"
)

// faults opens all that is folded, and names what is wrong with the page.
const faults = `(() => {
	document.querySelectorAll("details").forEach(folded => folded.open = true);
	const root = document.documentElement, found = [];
	if (root.scrollWidth > root.clientWidth) found.push("it is " + root.scrollWidth + " pixels wide");
	if (window.attacked || document.images.length || document.scripts.length != 1) found.push("text became markup");
	if (!document.querySelector(".verdict") || !document.querySelector("figure svg path")) found.push("it has no verdict or no chart");
	for (const text of document.querySelectorAll("svg text")) {
		const own = text.getBoundingClientRect(), frame = text.ownerSVGElement.getBoundingClientRect();
		if (own.width && (own.left < frame.left - 0.1 * own.width - 2 || own.right > frame.right + 0.1 * own.width + 2)) found.push("cut off: " + text.textContent);
	}
	return found.join("; ");
})()`

const moneyCells = `[...document.querySelectorAll("[data-per-price]")].map(cell => cell.textContent).join(" ")`

func publishedTraining(t *testing.T) string {
	phase := train.Phase{Sources: []string{hostile}, Notes: []string{hostile}, Iterations: []train.Iteration{{Number: 1, Reward: 0.4, Seconds: 0.1}}}
	content, _ := json.Marshal(train.Report{Policy: hostile, Training: phase, Evaluations: []train.Phase{phase}})
	dir := t.TempDir()
	training, err := report.NewTraining(results.Training{Policy: "q-resources", Model: hostile, Report: content})
	if err == nil {
		err = training.Publish(results.Open(dir))
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestThePageInABrowser(t *testing.T) {
	b := startBrowser(t)
	pageIn := func(dir string) string { return filepath.Join(dir, report.PageFile) }

	// A page that does fetch and fail shows that either would be noticed.
	noisy := filepath.Join(t.TempDir(), "noisy.html")
	if err := os.WriteFile(noisy, []byte(`<img src="absent.png"><script>absent()</script>`), 0o600); err != nil {
		t.Fatal(err)
	}
	b.open(noisy, 380)
	if got := strings.Join(b.complaints(), " "); !strings.Contains(got, "requestWillBeSent") || !strings.Contains(got, "exceptionThrown") {
		t.Fatalf("the browser complained only of %q", got)
	}

	for name, dir := range map[string]string{
		"hostile": published(t, withText(hostile)), "unbroken": published(t, withText(strings.Repeat("x", 300))), "crowded": published(t, crowded(4)),
		"swept": published(t, swept()), "repeated": published(t, repeated()), "joined": published(t, joined()), "training": publishedTraining(t),
	} {
		for _, width := range []int{380, 1280} {
			b.open(pageIn(dir), width)
			if found := b.evaluate(faults); found != "" || b.complaints() != nil {
				t.Errorf("%s at %d pixels: %s %s", name, width, found, b.complaints())
			}
		}
		if (name == "hostile" || name == "training") && !strings.Contains(b.evaluate("document.body.innerText"), "<img src=x onerror=") {
			t.Errorf("%s does not show its text", name)
		}
	}

	// Typing a price gives what --price does.
	unpriced := pageIn(published(t, typical()))
	for _, price := range []float64{0.000001, 0.005, 1000} {
		s := typical()
		s.Price = price
		b.open(pageIn(published(t, s)), 1280)
		want := b.evaluate(moneyCells)
		b.open(unpriced, 1280)
		before := b.evaluate(moneyCells)
		if got := b.evaluate(fmt.Sprintf(`price.value = %v; price.dispatchEvent(new Event("input")); %s`, price, moneyCells)); got != want || got == before {
			t.Errorf("at %v the page went from %q to %q, want %q", price, before, got, want)
		}
	}
}
