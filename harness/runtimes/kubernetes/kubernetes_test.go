package kubernetes

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/thaw/thaw/harness/builtin"
	"github.com/thaw/thaw/harness/runtimes/kubernetes/clustertest"
	"github.com/thaw/thaw/harness/runtimes/runtimetest"
	"github.com/thaw/thaw/internal/openfaas"
)

// TestOnACluster runs many runtimes at once in one namespace, so it also shows that each keeps to its own objects.
func TestOnACluster(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.allowUsage(t)
	tests := []struct {
		name, route string
		run         func(*testing.T, *fixture)
	}{
		{"stops only the pod that it drained", Direct, stopsOnlyTheDrained},
		{"resizes later pods without a rollout", Direct, resizesLaterPods},
		{"replaces a pod that cannot be resized", Direct, replacesTheUnresizable},
		{"drains a pod that someone deletes", Direct, drainsTheDeleted},
		{"runs a user's image", Direct, runsAUsersImage},
		{"explains a pod that fits no node", Direct, explainsUnschedulable},
		{"explains a pod that is never ready", Direct, explainsNeverReady},
		{"says how to supply the built-in image", Direct, advisesOnTheBuiltinImage},
		{"forwards ports", PortForward, forwardsPorts},
	}
	ran := 0
	// A test that is not parallel waits for those beneath it that are.
	t.Run("as the Job", func(t *testing.T) {
		var mu sync.Mutex
		start := func(t *testing.T, route string) *fixture {
			t.Parallel()
			mu.Lock()
			ran++
			mu.Unlock()
			return s.open(t, route)
		}
		runtimetest.Conform(t, func(t *testing.T) runtimetest.Subject { return start(t, Direct).subject() })
		for _, test := range tests {
			t.Run(test.name, func(t *testing.T) { test.run(t, start(t, test.route)) })
		}
	})
	s.RequireClean()
	if ran > len(tests) && !t.Failed() {
		requireEveryRightUsed(t, s)
	}
}

func requireEveryRightUsed(t *testing.T, s *site) {
	for _, role := range []string{"role/thaw-eval", "clusterrole/" + s.Name} {
		var granted struct {
			Rules []struct{ Resources, Verbs []string }
		}
		must(t, json.Unmarshal([]byte(s.Kubectl("get", role, "--output=json")), &granted))
		for _, rule := range granted.Rules {
			for _, resource := range rule.Resources {
				for _, verb := range rule.Verbs {
					if _, used := s.used.Load(verb + " " + resource); !used {
						t.Errorf("%s grants %s on %s, which nothing needed", role, verb, resource)
					}
				}
			}
		}
	}
}

// Left to itself, Kubernetes would take the newest pod, which here is still draining.
func stopsOnlyTheDrained(t *testing.T, f *fixture) {
	d := f.deploy(runtimetest.Hello())
	first := d.Start()
	d.Scale(2)
	second := d.Await(runtimetest.Ready, 2)
	release := d.HoldDrains()
	d.Scale(1)
	d.Await(runtimetest.Drain, 1)
	d.Scale(2)
	third := d.Await(runtimetest.Ready, 3)
	release()
	if gone := d.Await(runtimetest.Gone, 1); gone.Replica != second.Replica {
		t.Errorf("%s went, but %s was drained", gone.Replica, second.Replica)
	}
	if starts := d.Events(runtimetest.Starting); len(starts) != 3 || !first.Answers() || !third.Answers() {
		t.Errorf("the other pods were disturbed: %v", starts)
	}
	if scale := f.list("deployments", ".spec.replicas"); !slices.Equal(scale, []string{"2"}) {
		t.Errorf("the Deployments' scales are %v", scale)
	}
}

func resizesLaterPods(t *testing.T, f *fixture) {
	spec := runtimetest.Hello()
	d := f.deploy(spec)
	d.Start()
	spec.Limits = openfaas.Limits{MemoryBytes: 64 << 20, MilliCPU: 250}
	must(t, d.Update(t.Context(), spec))
	d.Scale(2)
	d.Await(runtimetest.Ready, 2)
	const limits = `{"cpu":"250m","memory":"64Mi"}`
	if inForce := f.list("pods", ".status.containerStatuses[0].resources.limits"); !slices.Equal(inForce, []string{limits, limits}) {
		t.Errorf("the pods' limits are %v", inForce)
	}
	// Only a pod that was resized has a second generation.
	if generations := slices.Sorted(slices.Values(f.list("pods", ".metadata.generation"))); !slices.Equal(generations, []string{"1", "2"}) {
		t.Errorf("want one pod resized and one born with the limits, got generations %v", generations)
	}
	if sets, gone := f.list("replicasets", ".metadata.name"), d.Events(runtimetest.Gone); len(sets) != 1 || len(gone) != 0 {
		t.Errorf("the Deployment rolled: it has %v, and %v went", sets, gone)
	}
}

func replacesTheUnresizable(t *testing.T, f *fixture) {
	spec := runtimetest.Hello()
	spec.Name = unresizable
	d := f.deploy(spec)
	first := d.Start()
	// Its replacement fits nowhere. The cluster must not see this resize: until the kubelet had refused it,
	// the scheduler would take the node for full, and other tests' pods would fail.
	spec.Limits.MemoryBytes = 1 << 50
	must(t, d.Update(t.Context(), spec))
	d.AwaitCause(1, "Unschedulable")
	if !first.Answers() || len(d.Events(runtimetest.Resized, runtimetest.Drain)) != 0 {
		t.Errorf("the pod should serve on as it was: %v", d.Events(runtimetest.Resized, runtimetest.Drain))
	}
	spec.Limits.MemoryBytes = 64 << 20
	must(t, d.Update(t.Context(), spec))
	d.Await(runtimetest.Ready, 2)
	if drained := d.Await(runtimetest.Drain, 1); drained.Replica != first.Replica {
		t.Errorf("drained %s, want %s", drained.Replica, first.Replica)
	}
}

func drainsTheDeleted(t *testing.T, f *fixture) {
	d := f.deploy(runtimetest.Hello())
	first := d.Start()
	f.site.Kubectl("delete", "pod", first.Replica, "--wait=false")
	if drained := d.Await(runtimetest.Drain, 1); drained.Replica != first.Replica {
		t.Errorf("drained %s, want %s", drained.Replica, first.Replica)
	}
	if !d.Await(runtimetest.Ready, 2).Answers() {
		t.Error("the replacement does not answer")
	}
}

func runsAUsersImage(t *testing.T, f *fixture) {
	spec := probe(t)
	spec.Env = map[string]string{"prompt": "1", "quote": "$(prompt) costs $$5"}
	spec.Secrets, spec.ReadOnlyRoot = map[string][]byte{"api-key": []byte("s3cret")}, true
	spec.Limits.MemoryBytes = 32 << 20
	d := f.deploy(spec)
	ready := d.Start()
	wantAnswer(t, ready, "/uid", "12000")
	wantAnswer(t, ready, "/env?quote", spec.Env["quote"])
	wantAnswer(t, ready, "/read?/var/openfaas/secrets/api-key", "s3cret")
	wantAnswer(t, ready, "/write?/tmp/file", "true")
	const token = "/var/run/secrets/kubernetes.io/serviceaccount/token"
	wantAnswer(t, ready, "/read?"+token, "open "+token+": no such file or directory")

	_, _, _ = runtimetest.Get(ready.Address, "/exit?farewell")
	d.AwaitCause(1, "exit status 7", "farewell")
	_, _, _ = runtimetest.Get(d.Await(runtimetest.Ready, 2).Address, "/gorge")
	d.AwaitCause(2, "exit status 137")
}

func explainsUnschedulable(t *testing.T, f *fixture) {
	spec := runtimetest.Hello()
	spec.Limits.MemoryBytes = 1 << 50
	wantError(t, f.Check(t.Context(), spec), "Unschedulable", "Insufficient memory")
}

func explainsNeverReady(t *testing.T, f *fixture) {
	f.startTimeout = 2*stuckAfter + stuckAfter/2
	spec := runtimetest.Hello()
	// Under its own name the image is a user's, whose port is not imposed.
	spec.Image, spec.Env["port"] = f.image, "9090"
	d := f.deploy(spec)
	d.Scale(1)
	d.AwaitCause(1, "not ready in time")
	// On a slow node, the time may run out before the first probe.
	for nth := 1; !strings.Contains(d.Await(runtimetest.Gone, nth).Cause.Error(), "Readiness probe failed"); nth++ {
		if nth == 5 {
			t.Fatalf("no cause has Kubernetes' reason: %v", d.Events(runtimetest.Gone))
		}
	}
}

func advisesOnTheBuiltinImage(t *testing.T, f *fixture) {
	f.image = missingImage(t)
	wantError(t, f.Check(t.Context(), runtimetest.Hello()), f.image, "ImagePull", "--kube-image", "docker build")
	f.image = ""
	if container := f.restrictedPod(runtimetest.Hello()).Containers[0]; container.Image != builtin.Image || container.ImagePullPolicy != "Never" {
		t.Errorf("by default the image is %s, pulled %s", container.Image, container.ImagePullPolicy)
	}
}

func forwardsPorts(t *testing.T, f *fixture) {
	d := f.deploy(runtimetest.Hello())
	ready := d.Start()
	if !strings.HasPrefix(ready.Address, "127.0.0.1:") || f.Info().Route != PortForward {
		t.Errorf("reached %s, and reported %+v", ready.Address, f.Info())
	}
	var clients sync.WaitGroup
	for range 5 {
		clients.Go(func() {
			// An upload that the pod does not read must not disturb the others.
			if answer, err := http.Post("http://"+ready.Address+"/_/health", "", bytes.NewReader(make([]byte, 4<<20))); err == nil {
				answer.Body.Close()
			}
			for range 5 {
				if !ready.Answers() {
					t.Error("a request got no answer")
				}
			}
		})
	}
	clients.Wait()
	must(t, d.Remove(t.Context()))
	if ready.Answers() {
		t.Error("the address outlived the pod")
	}
}

func TestANamespaceThatRefusesPods(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	f := s.open(t, Direct)
	d := f.deploy(runtimetest.Hello())
	if _, err := f.usage.read(t.Context(), pod{}); err == nil || !strings.Contains(err.Error(), "nodes/proxy") {
		t.Errorf("without the right, reading usage gave %v", err)
	}

	s.Kubectl("create", "quota", "none", "--hard=pods=0")
	s.Kubectl("wait", "quota/none", "--for=jsonpath={.status.hard.pods}=0", "--timeout=2m")
	wantError(t, f.Check(t.Context(), probe(t)), "exceeded quota")
	d.Scale(1)
	d.AwaitCause(1, "exceeded quota")
}

func TestRefusesAUserWhoCouldNotRemovePods(t *testing.T) {
	t.Parallel()
	s := &site{Namespace: clustertest.NewNamespace(t)}
	s.Kubectl("create", "role", "maker", "--verb=list,watch,create", "--resource=pods,replicasets,deployments")
	s.Kubectl("create", "rolebinding", "maker", "--role=maker", "--user="+s.account())
	c, err := findCluster(Options{Kubeconfig: clustertest.Kubeconfig(t), Namespace: s.Name})
	must(t, err)
	s.awaitRight(t, "create", "pods")
	c.config.Impersonate.UserName = s.account()
	_, err = open(t.Context(), c, Options{})
	wantError(t, err, "may not delete deployments or delete pods or patch pods")
}
