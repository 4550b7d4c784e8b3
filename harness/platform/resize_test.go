package platform

import (
	"slices"
	"testing"
	"time"

	"github.com/thaw/thaw/internal/openfaas"
)

var large, small = openfaas.Limits{MemoryBytes: 128 << 20}, openfaas.Limits{MemoryBytes: 64 << 20}

func (g *rig) shrink() {
	g.t.Helper()
	g.expect(g.send("PUT", "/system/functions", `{"service":"f","image":"one","limits":{"memory":"64Mi"}}`), 202)
}

func TestAResizeIsReportedAndEndsASample(t *testing.T) {
	g := newRig(t)
	g.deploy(`,"limits":{"memory":"128Mi"}`)
	g.awaitQuiet()
	g.advance(time.Minute)
	answers := g.callMany(1, "/block")
	g.awaitBlocked(1)
	g.advance(2 * time.Second)
	resizedAt := g.now()
	g.shrink()
	g.advance(time.Second)
	g.unblock()
	g.expect(answers()[0], 200)
	g.scaleTo(0)
	g.awaitQuiet()

	want := ReplicaEvent{At: resizedAt, Function: "f", Replica: "f-1", State: Resized, Limits: small, Busy: 2 * time.Second}
	if got := g.entered(Resized); !slices.Equal(got, []ReplicaEvent{want}) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	spans := map[openfaas.Limits]bool{}
	for _, s := range g.sampled() {
		if s.Limits == large && s.To.After(resizedAt) || s.Limits == small && s.From.Before(resizedAt) {
			t.Errorf("resized at %v, but %+v", resizedAt, s)
		}
		spans[s.Limits] = true
	}
	if !spans[large] || !spans[small] {
		t.Errorf("the samples are %+v", g.sampled())
	}
}

func TestAStartingReplicaIsResizedOnceItCanBe(t *testing.T) {
	g := newRig(t)
	resume := g.holdStarts()
	g.deploy(`,"limits":{"memory":"128Mi"}`)
	g.awaitState(Starting)
	g.shrink()
	resume()
	g.awaitQuiet()
	for state, want := range map[State]openfaas.Limits{Starting: large, Resized: small, Ready: small} {
		if got := g.entered(state); len(got) != 1 || got[0].Limits != want {
			t.Errorf("%s: %+v", state, got)
		}
	}
}

func TestADrainingReplicaKeepsItsLimits(t *testing.T) {
	g := newRig(t)
	g.deploy(`,"limits":{"memory":"128Mi"}`)
	answers := g.callMany(1, "/block")
	g.awaitBlocked(1)
	g.scaleTo(0)
	g.awaitState(Draining)
	g.shrink()
	g.shrink()
	g.unblock()
	answers()
	g.awaitQuiet()
	if gone := g.entered(Gone); len(g.entered(Resized)) > 0 || gone[0].Limits != large || !slices.Equal(g.limits, []openfaas.Limits{small}) {
		t.Errorf("it went as %+v, after the function's limits became %v", gone, g.limits)
	}
}
