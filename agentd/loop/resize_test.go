package loop

import (
	"bytes"
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thaw/thaw/agentd/control"
	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/demand"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/openfaas/openfaastest"
	"github.com/thaw/thaw/internal/stack"
)

const (
	secretValue = "s3cret-value"
	shopStack   = `provider: {name: openfaas}
functions:
  shop:
    image: registry.test/shop:1
    fprocess: ./shop
    environment: {token: ` + secretValue + `}
    secrets: [key, cert]
    constraints: [disk=ssd]
    labels: {com.openfaas.scale.min: 2, com.openfaas.scale.max: 5}
    annotations: {com.openfaas.ready.http.path: /ready}
    limits: {memory: 256Mi, cpu: 0.5}
    requests: {cpu: 0.1}
    readonly_root_filesystem: true
  other:
    image: registry.test/other:1
    limits: {memory: 64Mi}
`
)

var (
	deployed  = policy.Limits{MilliCPU: 500, MemoryBytes: 256 << 20}
	moreCPU   = policy.Limits{MilliCPU: 1000, MemoryBytes: 256 << 20}
	lessRoom  = policy.Limits{MilliCPU: 500, MemoryBytes: 128 << 20}
	allOfThem = []openfaastest.Edition{openfaastest.Embedded, openfaastest.Community, openfaastest.Standard}
)

// tester is what testing.T and rapid.T share.
type tester interface {
	Cleanup(func())
	Context() context.Context
	Fatal(...any)
	Fatalf(string, ...any)
	Helper()
}

// site is a loop, a stand-in gateway with a stack deployed, and a policy that wants what it is told to.
type site struct {
	*Loop
	t       tester
	gateway *openfaastest.Gateway
	now     policy.Time
	log     bytes.Buffer
	// wanted are shop's limits, and replicas any function's count. Without them the policy changes nothing.
	wanted   policy.Limits
	replicas map[string]int
	// scalers counts those made for shop, and seen holds what they saw.
	scalers int
	seen    []policy.Observation
}

type toldScaler struct {
	*site
	name string
}

func (s toldScaler) Decide(seen policy.Observation) policy.Decision {
	if s.name == "shop" {
		s.seen = append(s.seen, seen)
	}
	if replicas, told := s.replicas[s.name]; told {
		return policy.Decision{Replicas: replicas}
	}
	return policy.Decision{Replicas: seen.Desired}
}

func (toldScaler) Reason() string { return "" }

func (s toldScaler) Resize(current, _ policy.Limits) (policy.Limits, string) {
	if s.name != "shop" {
		return current, ""
	}
	return s.wanted, "told to"
}

func loadStack(t *testing.T, source string) *stack.Stack {
	t.Helper()
	path := filepath.Join(t.TempDir(), "stack.yml")
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	loaded, err := stack.LoadDeployed(path)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func newSite(t tester, edition openfaastest.Edition, functions *stack.Stack) *site {
	s := &site{t: t, gateway: openfaastest.Start(t, edition), now: 1000, replicas: map[string]int{}}
	for _, function := range functions.Functions {
		s.gateway.Deploy(function.Deployment)
	}
	gateway, _ := openfaas.NewClient(s.gateway.URL, openfaastest.Password)
	metrics, _ := demand.NewPage(s.gateway.URL)
	group := control.NewGroup(policy.Func(func(f policy.Function) policy.Scaler {
		if f.Name == "shop" {
			s.scalers++
		}
		return toldScaler{s, f.Name}
	}), 0)
	s.Loop = New(Config{Gateway: gateway, Demand: metrics, Group: group, All: true, Stack: functions, Log: slog.New(slog.NewTextHandler(&s.log, nil))})
	return s
}

// shopSite has watched shopStack for long enough that shop may be redeployed.
func shopSite(t *testing.T, edition openfaastest.Edition) *site {
	s := newSite(t, edition, loadStack(t, shopStack))
	s.tick(0)
	s.tick(redeploySpacing)
	return s
}

func (s *site) try(after policy.Seconds) error {
	s.now += after
	_, err := s.Step(s.t.Context(), s.now)
	return err
}

func (s *site) tick(after policy.Seconds) {
	s.t.Helper()
	if err := s.try(after); err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) run(replicas, ready int) {
	s.gateway.Change("shop", func(f *openfaastest.Function) { f.Replicas, f.Ready = replicas, ready })
	if shop := s.functions["shop"]; shop != nil {
		shop.count.excused = true
	}
}

func (s *site) expect(limits policy.Limits, updates int) {
	s.t.Helper()
	shop := s.gateway.Function("shop")
	if got, _ := shop.Limits.Parse(); got != limits || shop.Updates != updates {
		s.t.Fatalf("shop has %+v after %d updates, want %+v after %d:\n%s", got, shop.Updates, limits, updates, &s.log)
	}
}

func (s *site) loggedOnce(text string) {
	s.t.Helper()
	if log := s.log.String(); strings.Count(log, text) != 1 || strings.Contains(log, secretValue) {
		s.t.Fatalf("want %q once, and no secret, in:\n%s", text, log)
	}
}

func (s *site) neverWoke() {
	s.t.Helper()
	for _, seen := range s.seen {
		if seen.Woke {
			s.t.Fatalf("the policy saw a cold start: %+v", seen)
		}
	}
}

func answer(code int, body string) openfaastest.Intercept {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(code)
		_, _ = w.Write([]byte(body))
	}
}

func TestResizesAndKeepsWhatWasLearned(t *testing.T) {
	for _, edition := range allOfThem {
		s := shopSite(t, edition)
		s.run(4, 4)
		s.wanted = moreCPU
		s.tick(1)
		s.tick(1)
		s.expect(moreCPU, 1)
		s.loggedOnce(`msg=resized function=shop from=500m/256Mi to=1000m/256Mi reason="told to"`)
		if replicas := s.gateway.Function("shop").Replicas; replicas != 4 || s.scalers != 1 {
			t.Errorf("%s: %d replicas and %d scalers", edition.Name, replicas, s.scalers)
		}
	}
}

func TestTheEmbeddedPlatformNeedsNoStackAndNoWait(t *testing.T) {
	s := newSite(t, openfaastest.Embedded, loadStack(t, shopStack))
	s.Stack, s.All, s.wanted = nil, false, moreCPU
	s.run(0, 0)
	s.tick(0)
	s.expect(deployed, 0)
	s.All = true
	s.tick(1)
	s.expect(moreCPU, 1)
	s.wanted = deployed
	s.tick(1)
	s.expect(deployed, 2)
}

func TestAFailureIsTheStepsErrorInAnEvaluation(t *testing.T) {
	s := shopSite(t, openfaastest.Embedded)
	s.gateway.Intercept(openfaastest.Update, answer(http.StatusBadRequest, "no such image"))
	s.wanted = moreCPU
	if err := s.try(1); err == nil || !strings.Contains(err.Error(), "shop: resizing to 1000m/256Mi") || !strings.Contains(err.Error(), "no such image") {
		t.Errorf("got %v", err)
	}
}

func TestADaemonLogsAFailureOnceAndGoesOn(t *testing.T) {
	for want, intercept := range map[string]openfaastest.Intercept{
		"200 OK: the gateway did not accept it": answer(http.StatusOK, ""),
		"400 Bad Request":                       answer(http.StatusBadRequest, "invalid value "+secretValue),
		"does not show them":                    answer(http.StatusAccepted, ""),
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			s := shopSite(t, openfaastest.Community)
			s.gateway.Intercept(openfaastest.Update, intercept)
			s.Patience, s.wanted, s.replicas["other"] = time.Minute, moreCPU, 3
			s.tick(1)
			s.tick(redeploySpacing)
			s.loggedOnce(want)
			if strings.Contains(s.log.String(), "msg=resized") || s.gateway.Function("other").Replicas != 3 {
				t.Errorf("logged:\n%s", &s.log)
			}
			s.gateway.Intercept(openfaastest.Update, nil)
			s.tick(redeploySpacing)
			s.expect(moreCPU, 1)
		})
	}
}

func TestRestoresReplicasWhenTheAnswerIsLost(t *testing.T) {
	s := shopSite(t, openfaastest.Community)
	s.run(5, 5)
	s.gateway.Intercept(openfaastest.Update, func(w http.ResponseWriter, r *http.Request, usual http.Handler) {
		usual.ServeHTTP(httptest.NewRecorder(), r)
		w.WriteHeader(http.StatusBadGateway)
	})
	s.wanted = moreCPU
	if err := s.try(1); err == nil || s.gateway.Function("shop").Replicas != 5 {
		t.Errorf("got %v and %d replicas", err, s.gateway.Function("shop").Replicas)
	}
}

func TestRedeploysOnlyAtAQuietMoment(t *testing.T) {
	s := newSite(t, openfaastest.Community, loadStack(t, shopStack))
	s.wanted = moreCPU
	s.tick(0)
	s.tick(redeploySpacing - 1)
	s.expect(deployed, 0)
	for _, counts := range [][2]int{{0, 0}, {2, 0}, {3, 2}, {2, 3}} {
		s.run(counts[0], counts[1])
		s.tick(1)
		s.expect(deployed, 0)
	}
	s.run(2, 2)
	s.replicas["shop"] = 3
	s.tick(1)
	s.expect(deployed, 0)
	s.run(3, 3)
	s.tick(1)
	s.expect(moreCPU, 1)

	s.run(3, 3)
	s.wanted = deployed
	s.tick(1)
	s.tick(redeploySpacing - 1)
	s.expect(moreCPU, 1)
	s.tick(1)
	s.expect(deployed, 2)
}

// lowered has just halved shop's memory, and then seen a request fail.
func lowered(t *testing.T, replicas, ready int) *site {
	s := shopSite(t, openfaastest.Standard)
	s.gateway.Change("shop", func(f *openfaastest.Function) { f.Served, f.Usage = 10, &openfaas.Usage{MemoryBytes: 20 << 20} })
	s.wanted = lessRoom
	s.tick(1)
	s.tick(1)
	s.expect(lessRoom, 1)
	s.wanted = policy.Limits{}
	s.run(replicas, ready)
	s.gateway.Change("shop", func(f *openfaastest.Function) { f.Failed++ })
	s.tick(1)
	return s
}

func TestUndoesALoweredMemoryLimit(t *testing.T) {
	t.Run("at once", func(t *testing.T) { lowered(t, 2, 2).expect(deployed, 2) })
	t.Run("when no replica can start", func(t *testing.T) {
		s := lowered(t, 2, 0)
		s.expect(lessRoom, 1)
		s.tick(undoPatience)
		s.expect(deployed, 2)
	})
	t.Run("with no cold start", func(t *testing.T) {
		s := lowered(t, 0, 0)
		s.expect(deployed, 2)
		s.tick(1)
		if last := s.seen[len(s.seen)-1]; last.Desired != 2 {
			t.Errorf("saw %+v", last)
		}
		s.neverWoke()
	})
}

func TestUndoesALoweringMadeBeforeARestart(t *testing.T) {
	functions := loadStack(t, shopStack)
	s := newSite(t, openfaastest.Standard, functions)
	s.gateway.Change("shop", func(f *openfaastest.Function) { f.Limits = lessRoom.Resources() })
	fail := func() {
		s.tick(1)
		s.gateway.Change("shop", func(f *openfaastest.Function) { f.Failed++ })
		s.tick(1)
	}
	fail()
	s.expect(deployed, 1)

	// A lower limit that someone else sets is theirs.
	s.tick(1)
	theirs := functions.Functions[slices.IndexFunc(functions.Functions, func(f stack.Function) bool { return f.Service == "shop" })].Deployment
	theirs.Limits = lessRoom.Resources()
	s.gateway.Deploy(theirs)
	fail()
	s.expect(lessRoom, 2)
}

func TestAnUndoThatKeepsFailingIsSentLessAndLessOften(t *testing.T) {
	s := lowered(t, 2, 0)
	s.run(2, 2)
	var sent atomic.Int64
	s.gateway.Intercept(openfaastest.Update, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		sent.Add(1)
		w.WriteHeader(http.StatusBadGateway)
	})
	s.Patience = time.Minute
	for range 62 {
		s.tick(retryAfter)
	}
	// The waits are 10, 20, 40, 80, 160 and 300 s.
	if sent.Load() != 7 {
		t.Errorf("%d redeploys in ten minutes", sent.Load())
	}
}

// hold makes a PUT take effect, but keeps back its answer until release is called.
func (s *site) hold() (taken <-chan struct{}, release func()) {
	applied := make(chan struct{})
	held, release := context.WithCancel(s.t.Context())
	s.gateway.Intercept(openfaastest.Update, func(w http.ResponseWriter, r *http.Request, usual http.Handler) {
		usual.ServeHTTP(httptest.NewRecorder(), r)
		close(applied)
		<-held.Done()
		w.WriteHeader(http.StatusAccepted)
	})
	return applied, release
}

func TestASlowRedeployHoldsUpNoOtherFunction(t *testing.T) {
	s := shopSite(t, openfaastest.Standard)
	s.run(4, 4)
	taken, release := s.hold()
	s.Patience, s.wanted = time.Millisecond, moreCPU
	s.tick(1)
	<-taken
	// The orders that follow must be answered within their ticks.
	s.Patience = time.Minute
	s.wanted, s.replicas["other"], s.replicas["shop"] = deployed, 3, 5
	s.tick(1)
	other, shop, last := s.gateway.Function("other"), s.gateway.Function("shop"), s.seen[len(s.seen)-1]
	if other.Replicas != 3 || shop.Replicas != 2 || last.Desired != 4 {
		t.Errorf("other has %d replicas, shop %d, and the policy saw %d", other.Replicas, shop.Replicas, last.Desired)
	}
	release()
	<-s.underWay["shop"].done
	s.wanted = policy.Limits{}
	s.tick(1)
	s.loggedOnce("msg=resized")
	s.loggedOnce("function=shop from=4 to=5")
}

func TestASlowResizeIsStillItsOwnAfterAnotherOrder(t *testing.T) {
	s := shopSite(t, openfaastest.Embedded)
	held, release := context.WithCancel(t.Context())
	s.gateway.Intercept(openfaastest.Update, func(w http.ResponseWriter, r *http.Request, usual http.Handler) {
		<-held.Done()
		usual.ServeHTTP(w, r)
	})
	s.Patience, s.wanted = time.Millisecond, moreCPU
	s.tick(1)
	s.wanted.MilliCPU *= 2
	s.tick(1)
	release()
	<-s.underWay["shop"].done
	s.wanted = policy.Limits{}
	s.tick(1)
	s.expect(moreCPU, 1)
	if s.scalers != 1 {
		t.Errorf("shop has had %d scalers", s.scalers)
	}
}

func TestAStopLetsARedeployPutItsReplicasBack(t *testing.T) {
	s := shopSite(t, openfaastest.Community)
	s.run(4, 4)
	taken, release := s.hold()
	s.Patience, s.wanted = time.Millisecond, moreCPU
	ctx, stop := context.WithCancel(t.Context())
	s.AfterTick = func(policy.Time) {
		<-taken
		stop()
		release()
	}
	s.Run(ctx, (s.now + 1).Instant)
	if replicas := s.gateway.Function("shop").Replicas; replicas != 4 {
		t.Errorf("left with %d replicas", replicas)
	}
}

func TestSaysOnceThatUsageIsMissing(t *testing.T) {
	for edition, want := range map[openfaastest.Edition]int{openfaastest.Community: 1, openfaastest.Faasd: 1, openfaastest.Standard: 0} {
		s := newSite(t, edition, loadStack(t, shopStack))
		s.Needs = policy.Needs{CPU: true, Resizing: true}
		s.tick(0)
		s.gateway.Change("shop", func(f *openfaastest.Function) { f.Usage = &openfaas.Usage{MemoryBytes: 1 << 20} })
		for range 3 {
			s.tick(usageGrace)
		}
		if got := strings.Count(s.log.String(), "does not report"); got != want {
			t.Errorf("%s: logged:\n%s", edition.Name, &s.log)
		}
	}
}
