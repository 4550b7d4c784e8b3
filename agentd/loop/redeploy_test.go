package loop

import (
	"maps"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/internal/need"
	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/openfaas/openfaastest"
	"github.com/thaw/thaw/internal/stack"
)

var butForLimits = cmp.Options{cmpopts.IgnoreFields(openfaas.Settings{}, "Limits"), cmpopts.EquateEmpty()}

// refuses checks that shop is never redeployed, that the cause is logged once, and that shop is still scaled.
func (s *site) refuses(cause string) {
	s.t.Helper()
	before := s.gateway.Function("shop")
	s.wanted = policy.Limits{MilliCPU: 1000, MemoryBytes: 512 << 20}
	for range 3 {
		s.tick(redeploySpacing)
	}
	s.replicas["shop"] = 4
	s.tick(redeploySpacing)
	limits, _ := before.Limits.Parse()
	s.expect(limits, before.Updates)
	s.loggedOnce("resize refused")
	s.loggedOnce(cause)
	if !s.edition.provider.Faasd() {
		s.loggedOnce("msg=scaled function=shop")
	}
}

func TestRefusesAStackThatMayNotBeWhatIsDeployed(t *testing.T) {
	for _, c := range []struct {
		edition          openfaastest.Edition
		old, stale, want string
	}{
		{openfaastest.Community, "  shop:", "  shed:", "it is not in "},
		{openfaastest.Community, "shop:1", "shop:2", "stack.yml:3 in image; restart agentd"},
		{openfaastest.Community, "./shop", "./shed", "in fprocess;"},
		{openfaastest.Community, "key, cert", "key", "in secrets;"},
		{openfaastest.Community, "cpu: 0.1", "cpu: 0.2", "in requests;"},
		{openfaastest.Community, ", com.openfaas.scale.max: 5", "", `in label \"com.openfaas.scale.max\";`},
		{openfaastest.Community, "/ready", "/", `in annotation \"com.openfaas.ready.http.path\";`},
		{openfaastest.Community, "fprocess:", "namespace: dev\n    fprocess:", "in namespace;"},
		{openfaastest.Community, "fprocess: ./shop", "lang: python3", "fprocess from its template"},
		{openfaastest.Community, secretValue, "'${LOOP_TEST_UNSET}'", "unset here (LOOP_TEST_UNSET)"},
		{openfaastest.Community, secretValue, "'${LOOP_TEST_UNSET:-x}'", "unset here (LOOP_TEST_UNSET)"},
		{openfaastest.Standard, secretValue, secretValue + "2", `in environment variable \"token\";`},
		{openfaastest.Standard, "[disk=ssd]", "[]", "in constraints;"},
		{openfaastest.Standard, "filesystem: true", "filesystem: false", "in readonly_root_filesystem;"},
		{openfaastest.Faasd, "", "", "faasd stops a function"},
	} {
		t.Run(c.want, func(t *testing.T) {
			s := shopSite(t, c.edition)
			s.Stack = loadStack(t, strings.Replace(shopStack, c.old, c.stale, 1))
			s.refuses(c.want)
		})
	}
}

func TestRefusesWithoutAStack(t *testing.T) {
	s := shopSite(t, openfaastest.Standard)
	s.Stack = nil
	s.refuses("restart agentd with --stack")
}

func TestRefusesAStatusWithAnUnknownField(t *testing.T) {
	for _, edition := range allOfThem {
		s := shopSite(t, edition)
		s.gateway.Change("shop", func(f *openfaastest.Function) { f.Extra = map[string]any{"volumes": secretValue} })
		s.refuses(`unknown field \"volumes\"`)
	}
}

// withNewEnvironment is a deploy of which Community Edition shows only that it happened.
func (s *site) withNewEnvironment() {
	fresh := s.gateway.Function("shop").Deployment
	fresh.EnvVars = map[string]string{"token": "rotated"}
	s.gateway.Deploy(fresh)
}

func TestRefusesAfterADeployThatItCannotSeeInto(t *testing.T) {
	s := shopSite(t, openfaastest.Community)
	s.withNewEnvironment()
	s.refuses("has been deployed since")

	functions := loadStack(t, shopStack)
	s = newSite(t, openfaastest.Community, &stack.Stack{File: functions.File})
	s.Stack = functions
	s.tick(0)
	s.gateway.Deploy(functions.Functions[0].Deployment)
	s.refuses("has been deployed since")
}

func TestLeavesADeployThatCameAfterTheListing(t *testing.T) {
	for _, edition := range allOfThem {
		s := shopSite(t, edition)
		s.gateway.Intercept(openfaastest.Info, func(w http.ResponseWriter, r *http.Request, usual http.Handler) {
			s.withNewEnvironment()
			usual.ServeHTTP(w, r)
		})
		s.wanted = moreCPU
		s.tick(1)
		if shop := s.gateway.Function("shop"); shop.EnvVars["token"] != "rotated" {
			t.Errorf("%s: the deploy was overwritten: %+v", edition.Name, shop.Settings)
		}
	}
}

func anySettings(t *rapid.T) openfaas.Settings {
	word := rapid.SampledFrom([]string{"", "a", "b", "false", "<é>\n\""})
	pairs := rapid.MapOfN(rapid.SampledFrom([]string{"a", "b", "prometheus.io.scrape"}), word, 0, 3)
	list := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"x", "y", "z"}), 0, 3, rapid.ID)
	settings := openfaas.Settings{
		Image:                  rapid.SampledFrom([]string{"shop:1", "shop@sha256:00"}).Draw(t, "image"),
		EnvProcess:             word.Draw(t, "fprocess"),
		EnvVars:                pairs.Draw(t, "environment"),
		Constraints:            list.Draw(t, "constraints"),
		Secrets:                list.Draw(t, "secrets"),
		Labels:                 pairs.Draw(t, "labels"),
		Annotations:            pairs.Draw(t, "annotations"),
		Requests:               rapid.SampledFrom([]*openfaas.Resources{nil, {CPU: "0.1"}, {Memory: "0.125Gi"}, {CPU: "50m", Memory: "20M"}}).Draw(t, "requests"),
		Limits:                 rapid.SampledFrom([]*openfaas.Resources{{CPU: "0.5"}, {Memory: "1G"}, {CPU: "2", Memory: "256Mi"}}).Draw(t, "limits"),
		ReadOnlyRootFilesystem: rapid.Bool().Draw(t, "read-only"),
	}
	maps.Copy(settings.Labels, rapid.SampledFrom([]map[string]string{nil, {"com.openfaas.scale.min": "2"}}).Draw(t, "min"))
	return settings
}

// An exact copy must be resized. One with a setting from elsewhere may be, but only if that changes nothing else.
func TestAResizeChangesNothingButLimits(t *testing.T) {
	sameMeaning := cmp.Options{butForLimits, cmpopts.SortSlices(strings.Compare),
		// faas-netes adds this annotation to a function that lacks it.
		cmpopts.IgnoreMapEntries(func(key, value string) bool { return key == "prometheus.io.scrape" && value == "false" }),
	}
	rapid.Check(t, func(t *rapid.T) {
		edition := rapid.SampledFrom(allOfThem).Draw(t, "edition")
		truth := openfaas.Deployment{Service: "shop", Settings: anySettings(t)}
		s := newSite(t, edition, &stack.Stack{Functions: []stack.Function{{Deployment: truth}}})
		copied, other := &s.Stack.Functions[0], anySettings(t)
		slips := []func(){
			func() { copied.Image = other.Image }, func() { copied.EnvProcess = other.EnvProcess },
			func() { copied.Secrets = other.Secrets }, func() { copied.Labels = other.Labels },
			func() { copied.Annotations = other.Annotations }, func() { copied.Requests = other.Requests },
			func() { copied.Limits = other.Limits },
		}
		if edition != openfaastest.Community {
			slips = append(slips, func() { copied.EnvVars = other.EnvVars }, func() { copied.Constraints = other.Constraints },
				func() { copied.ReadOnlyRootFilesystem = other.ReadOnlyRootFilesystem })
		}
		exact := rapid.Bool().Draw(t, "exact")
		if !exact {
			slips[rapid.IntRange(0, len(slips)-1).Draw(t, "slip")]()
		}
		replicas := rapid.IntRange(2, 5).Draw(t, "replicas")
		s.run(replicas, replicas)
		limits, _ := truth.Limits.Parse()
		s.wanted = policy.Limits{MilliCPU: 2 * limits.MilliCPU, MemoryBytes: 2 * limits.MemoryBytes}
		s.tick(0)
		s.tick(redeploySpacing)

		after := s.gateway.Function("shop")
		after.Namespace = strings.TrimPrefix(after.Namespace, openfaas.DefaultNamespace)
		options := sameMeaning
		if exact {
			s.expect(s.wanted, 1)
			options = butForLimits
		}
		if diff := cmp.Diff(truth, after.Deployment, options); diff != "" || after.Replicas != replicas {
			t.Fatalf("%d replicas became %d, and the definition changed by: %s", replicas, after.Replicas, diff)
		}
	})
}

func TestRedeploysWhatFaasCLIDeployed(t *testing.T) {
	program, err := exec.LookPath("faas-cli")
	if err != nil {
		need.Optional(t, "faas-cli on PATH")
	}
	t.Setenv("LOOP_TEST_TOKEN", secretValue)
	functions := loadStack(t, strings.Replace(shopStack, secretValue, "'${LOOP_TEST_TOKEN}', octal: 007, flag: True, nothing: ", 1))
	s, dir := newSite(t, openfaastest.Community, functions), filepath.Dir(functions.File)
	s.gateway.Deploy(openfaas.Deployment{Service: "shop"})
	for _, args := range []string{"login --password-stdin", "deploy -f stack.yml"} {
		command := exec.CommandContext(t.Context(), program, strings.Fields(args)...)
		command.Dir, command.Stdin = dir, strings.NewReader(openfaastest.Password)
		command.Env = []string{"HOME=" + dir, "OPENFAAS_CONFIG=" + dir, "OPENFAAS_URL=" + s.gateway.URL, "LOOP_TEST_TOKEN=" + secretValue}
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("faas-cli %s: %v\n%s", args, err, output)
		}
	}
	theirs := s.gateway.Function("shop")
	s.run(2, 2)
	s.wanted = moreCPU
	s.tick(0)
	s.tick(redeploySpacing)
	s.expect(moreCPU, theirs.Updates+1)
	if diff := cmp.Diff(theirs.Deployment, s.gateway.Function("shop").Deployment, butForLimits); diff != "" {
		t.Error(diff)
	}
}
