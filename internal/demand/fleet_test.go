package demand

import (
	"fmt"
	"math"
	"testing"

	"pgregory.net/rapid"
)

// feed gives a fleet a snapshot of functions with so many calls each, without the cost of a page.
func feed(t testing.TB, to *fleet, e *endpoint, s *snapshot, now int64, calls, deployed map[string]int) Sample {
	s.begin(float64(now), float64(now))
	for name, n := range calls {
		s.add(started, []byte(name), nil, float64(n), 0)
	}
	for name, n := range deployed {
		s.add(replicas, []byte(name), nil, float64(n), 0)
	}
	s.add(born, nil, nil, 1, 0)
	if err := s.end(); err != nil {
		t.Fatal(err)
	}
	to.take(e, s)
	sample, err := to.sample(now)
	if err != nil {
		t.Fatal(err)
	}
	return sample
}

func TestMadeUpNamesNeitherFillMemoryNorHideAFunction(t *testing.T) {
	all, e, s := new(fleet), new(endpoint), new(snapshot)
	all.add(e)
	calls, deployed := map[string]int{f: 5000}, map[string]int{f: 1}
	feed(t, all, e, s, 1, calls, deployed)
	for i := range 2 * mostNames {
		calls[fmt.Sprint("made-up-", i)] = 1
	}
	calls[f]++
	if got := feed(t, all, e, s, 2, calls, deployed).Functions[f]; got.Started != 1 {
		t.Errorf("got %+v", got)
	}
	calls[g], deployed[g] = 1, 1
	first := feed(t, all, e, s, 3, calls, deployed).Functions[g].Started
	if second := feed(t, all, e, s, 4, calls, deployed).Functions[g].Started; first+second != 1 {
		t.Errorf("a new function's first call counted as %d and %d", first, second)
	}
	if most := max(len(s.functions), len(e.gateway.counters), len(all.functions)); most > mostNames+2 {
		t.Errorf("%d names are kept", most)
	}
}

func TestFunctionsThatWentAreForgotten(t *testing.T) {
	all, e, s := new(fleet), new(endpoint), new(snapshot)
	all.add(e)
	for now := range int64(10 * absentReadings) {
		one := map[string]int{fmt.Sprint("f", now): 1}
		if got := feed(t, all, e, s, now, one, one); len(got.Functions) != 1 {
			t.Fatalf("got %+v", got)
		}
	}
	if len(s.functions) != 1 || len(e.gateway.counters) > absentReadings+1 || len(all.backlog) > 0 {
		t.Errorf("%d names, %d counters and %d portions are kept", len(s.functions), len(e.gateway.counters), len(all.backlog))
	}
}

func TestABacklogIsExactEvenAndFrontLoaded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count := func(most float64, label string) float64 { return float64(rapid.IntRange(0, int(most)).Draw(t, label)) }
		whole := totals{started: count(500, "started"), finished: count(500, "finished")}
		whole.errors, whole.seconds = count(whole.finished, "errors"), whole.finished/3
		whole.refused = count(whole.errors, "refused")
		over := 1 + count(longestBacklog-1, "over")
		var b backlog
		var sum Function
		rises, previous := []rise{{f, whole, over}}, int64(math.Ceil(whole.started/over))
		for now := range int64(over) {
			functions := map[string]Function{}
			b.release(rises, now, now+1, functions)
			got := functions[f]
			if got.Started > previous || got.Started < int64(whole.started/over) || got.Errors > got.Finished || got.Refused > got.Errors || math.Abs(got.Busy-float64(got.Finished)/3) > 1e-6 {
				t.Fatalf("tick %d: got %+v", now, got)
			}
			rises, previous = nil, got.Started
			sum = Function{Started: sum.Started + got.Started, Finished: sum.Finished + got.Finished, Errors: sum.Errors + got.Errors, Refused: sum.Refused + got.Refused}
		}
		if want := (Function{Started: int64(whole.started), Finished: int64(whole.finished), Errors: int64(whole.errors), Refused: int64(whole.refused)}); sum != want || len(b) > 0 {
			t.Fatalf("got %+v, leaving %+v", sum, b)
		}
	})
}

func TestSteadyLoadThatIsScrapedShowsNoSawTooth(t *testing.T) {
	const interval, rate = 15, 7
	all, e, s := &fleet{scraped: true}, new(endpoint), new(snapshot)
	all.add(e)
	for now := range int64(10 * interval) {
		var got Sample
		if now%interval == 0 {
			got = feed(t, all, e, s, now, map[string]int{f: rate * int(now)}, map[string]int{f: 1})
		} else {
			got, _ = all.sample(now)
		}
		if now >= interval && got.Functions[f].Started != rate {
			t.Fatalf("tick %d: got %+v", now, got)
		}
	}
}

func TestALongOutagesCallsAreNotReplayedForAsLong(t *testing.T) {
	var b backlog
	rises := []rise{{f, totals{started: 36_000}, 3600}}
	for now := range int64(longestBacklog + 1) {
		functions := map[string]Function{}
		if b.release(rises, now, now+1, functions); functions[f].Started != 10 {
			t.Fatalf("tick %d: got %+v", now, functions[f])
		}
		rises = nil
	}
	if len(b) > 0 {
		t.Errorf("left %+v", b)
	}
}

// Replicas are called, restart and go unread at random. A call is lost only if its gateway restarts before it is read.
func TestEveryCallThatWasShownCountsOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		type replica struct {
			endpoint
			*fake
			snapshot
			unread int
		}
		all, want, got := new(fleet), 0, 0
		var replicas []*replica
		for i := range rapid.IntRange(1, 3).Draw(t, "replicas") {
			r := &replica{endpoint: endpoint{instance: fmt.Sprint(i)}, fake: newEmbedded(f)}
			r.fake.born = float64(i + 1)
			r.call(f, rapid.IntRange(0, 1_000_000).Draw(t, "past"))
			all.add(&r.endpoint)
			replicas = append(replicas, r)
		}
		const first, busy = 1000, 20
		for now := first; now <= first+2*busy; now++ {
			for _, r := range replicas {
				r.problem = nil
				if now > first && now < first+busy {
					switch rapid.IntRange(0, 5).Draw(t, "event") {
					case 0:
						r.restart()
						r.fake.born, r.unread = float64(now), 0
					case 1:
						r.problem = errSlow
					}
					calls := rapid.IntRange(0, 300).Draw(t, "calls")
					r.call(f, calls)
					r.unread += calls
				}
				if r.problem == nil {
					r.begin(float64(now), float64(now))
					if err := parseText(&r.snapshot, r.page()); err != nil || r.end() != nil {
						t.Fatal(err, r.end())
					}
					all.take(&r.endpoint, &r.snapshot)
					want, r.unread = want+r.unread, 0
				}
			}
			sample, _ := all.sample(int64(now))
			got += int(sample.Functions[f].Started)
		}
		if got != want {
			t.Fatalf("counted %d of %d", got, want)
		}
	})
}
