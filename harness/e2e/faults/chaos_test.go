package faults

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/moby/moby/client"

	"github.com/thaw/thaw/harness/platform"
	"github.com/thaw/thaw/harness/runtimes/docker"
	"github.com/thaw/thaw/harness/runtimes/runtimetest"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/testkit"
)

// seedVariable chooses the arrivals, the order of the faults, and their victims.
const seedVariable = "THAW_TEST_SEED"

// chaos is a site on Docker, and the harm that has been done to it.
type chaos struct {
	*site
	random  *rand.Rand
	engine  *client.Client
	running *daemon
	// deadBy is when the engine said that each killed replica had died.
	deadBy map[string]time.Time
}

// A cold start is worth so little that the rare function is often at zero.
func (c *chaos) startAgentd() { c.running = c.agentd("--policy", "thaw:cold-cost=1s").decides(1) }

// kill ends one of the site's own containers. One that hangs first is sure to have requests in flight.
func (c *chaos) kill(function string, hangs bool) {
	ctx, ready := c.t.Context(), c.awaitReady(function, 1)
	victim := ready[c.random.IntN(len(ready))]
	found, err := c.engine.ContainerList(ctx, client.ContainerListOptions{Filters: client.Filters{}.Add("label", "thaw.replica="+victim)})
	must(c.t, err)
	if len(found.Items) == 0 {
		// agentd has just scaled it away.
		c.kill(function, hangs)
		return
	}
	if hangs {
		_, err = c.engine.ContainerPause(ctx, found.Items[0].ID, client.ContainerPauseOptions{})
		goal := c.sent.Load() + 30
		testkit.Await(c.t, "more requests have come", func() bool { return c.sent.Load() >= goal })
	}
	if err == nil {
		_, err = c.engine.ContainerKill(ctx, found.Items[0].ID, client.ContainerKillOptions{Signal: "SIGKILL"})
	}
	if err != nil && slices.Contains(c.replicas(function, platform.Draining, false), victim) {
		c.kill(function, hangs)
		return
	}
	must(c.t, err)
	c.deadBy[victim] = time.Now()
	testkit.Await(c.t, victim+" is gone", func() bool { return slices.Contains(c.replicas(function, platform.Gone, false), victim) })
}

// failMetrics has them answered otherwise for a few ticks, and does more harm meanwhile.
func (c *chaos) failMetrics(answer http.HandlerFunc, meanwhile func()) {
	c.metricsFault.Store(&answer)
	defer c.metricsFault.Store(nil)
	// An order that was given before the fault may still be on its way.
	c.awaitFaults(2)
	before := c.running.status().Loop.Totals.ScaleDowns
	meanwhile()
	c.awaitFaults(1)
	if code, _ := c.running.get("/healthz"); code != http.StatusOK || c.running.status().Loop.Totals.ScaleDowns != before {
		c.t.Errorf("with no metrics, it scaled down, or /healthz answered %d", code)
	}
}

func (c *chaos) killAgentd(meanwhile func()) {
	c.running.end(syscall.SIGKILL)
	meanwhile()
	c.startAgentd()
}

func TestOnlyRequestsInFlightOnAKilledReplicaAreLost(t *testing.T) {
	runtimetest.NeedDocker(t)
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv(seedVariable), "1"), 10, 64)
	must(t, err)
	engine, err := client.New(client.FromEnv)
	must(t, err)
	defer engine.Close()
	runtime, err := docker.Open(t.Context(), time.Minute)
	must(t, err)
	c := &chaos{site: newSite(t, runtime), random: rand.New(rand.NewPCG(seed, 0)), engine: engine, deadBy: map[string]time.Time{}}

	// Other runs may share the engine, and their replicas must not be taken for these.
	own := fmt.Sprintf("-%x", rand.Uint64())
	pair, single, rare := "pair"+own, "single"+own, "rare"+own
	c.deploy(pair, map[string]string{openfaas.ScaleLabelPrefix + "min": "2"})
	c.deploy(single, nil)
	c.deploy(rare, nil)
	c.startAgentd()
	testkit.Await(t, "agentd has released a function", func() bool { return c.desired(rare) == 0 })
	poisson := func(stream uint64, mean time.Duration) func() time.Duration {
		random := rand.New(rand.NewPCG(seed, stream))
		return func() time.Duration { return time.Duration(random.ExpFloat64() * float64(mean)) }
	}
	loads := []func() []outcome{
		c.load(pair, 0, poisson(1, 50*time.Millisecond)),
		c.load(single, 0, poisson(2, 50*time.Millisecond)),
		c.load(rare, 0, func() time.Duration { return 9 * time.Second }),
	}

	killer := func(function string, hangs bool) func() { return func() { c.kill(function, hangs) } }
	callRare := func() { c.mustAnswer(rare) }
	faults := []func(){
		killer(pair, false), killer(pair, true), killer(single, false), killer(single, true),
		func() { c.killAgentd(callRare) },
		func() { c.killAgentd(killer(single, false)) },
		func() {
			c.failMetrics(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }, killer(pair, false))
		},
		func() { c.failMetrics(func(http.ResponseWriter, *http.Request) {}, callRare) },
		func() {
			c.failMetrics(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, callRare)
		},
	}
	began := time.Now()
	for _, i := range c.random.Perm(len(faults)) {
		c.running.decides(1)
		time.Sleep(time.Duration(c.random.Int64N(int64(time.Second))))
		faults[i]()
	}
	var outcomes []outcome
	for _, stop := range loads {
		outcomes = append(outcomes, stop()...)
	}
	length := time.Since(began).Round(time.Second)
	callRare()
	c.running.decides(1).end(syscall.SIGTERM)

	lost := 0
	for _, result := range outcomes {
		if result.failure == "" {
			continue
		}
		lost++
		// A request for which no connection could be made was in flight nowhere.
		if deadBy, killed := c.deadBy[result.replica]; !killed || result.chosenAt.After(deadBy) || strings.Contains(result.failure, "dial") ||
			!strings.HasPrefix(result.failure, "502") {
			t.Errorf("lost, though not in flight on a killed replica: %+v", result)
		}
	}
	if lost == 0 {
		t.Error("the replicas that hung had no request in flight")
	}
	t.Logf("%s=%d: %d requests in %v, and %d unsent; %d replicas killed, 3 failures of the metrics, agentd killed twice; %d requests lost",
		seedVariable, seed, len(outcomes), length, c.unsent.Load(), len(c.deadBy), lost)
}
