package openfaas

import (
	"fmt"
	"maps"
	"slices"
)

// RevisionLabel is added by faas-netes, with a new value at each update.
const RevisionLabel = "uid"

// Provider is what runs a gateway's functions, as /system/info names it.
type Provider struct {
	Name          string `json:"provider"`
	Orchestration string `json:"orchestration"`
}

// Embedded reports whether it is Thaw's own platform, which reports every setting and resizes in place.
func (p Provider) Embedded() bool { return p.Name == "thaw" }

// RollsOut reports whether it is OpenFaaS on Kubernetes, whose old replicas serve until the new are ready.
func (p Provider) RollsOut() bool { return !p.Embedded() && p.Orchestration == "kubernetes" }

// Community reports whether it is Community Edition on Kubernetes.
func (p Provider) Community() bool { return p.Name == "faas-netes-ce" }

// Faasd reports whether it is an edition of faasd, whose list of functions leaves out the ready replicas.
func (p Provider) Faasd() bool { return p.Orchestration == "containerd" }

// Range is the replica counts that a platform allows.
type Range struct {
	Least int `json:"least"`
	Most  int `json:"most"`
}

// AnyCount is the Range of a platform with no limits of its own.
var AnyCount = Range{0, MaxReplicas}

// Range is what the edition is known to allow.
func (p Provider) Range() Range {
	switch {
	case p.Community():
		return Range{1, communityMaxReplicas}
	case p.Name == "faasd-ce":
		return Range{1, 1}
	}
	return AnyCount
}

// Differences names the settings, limits aside, in which a function is not what the deployment would make it.
// It shows no value, since one may be secret.
func (p Provider) Differences(deployment Deployment, status Status) []string {
	var found []string
	compare := func(setting string, same bool) {
		if !same {
			found = append(found, setting)
		}
	}
	compareKeys := func(setting string, want, got, added map[string]string) {
		both := map[string]string{}
		maps.Copy(both, want)
		maps.Copy(both, got)
		for _, key := range slices.Sorted(maps.Keys(both)) {
			wanted, inWant := want[key]
			value, inGot := got[key]
			own, isOwn := added[key]
			compare(fmt.Sprintf("%s %.80q", setting, key), (inWant && inGot && wanted == value) || (!inWant && isOwn && own == value))
		}
	}
	compare("image", deployment.Image == status.Image)
	compare("namespace", deployment.Namespace == "" || deployment.Namespace == status.Namespace)
	compare("fprocess", deployment.EnvProcess == status.EnvProcess)
	compare("secrets", sameSet(deployment.Secrets, status.Secrets))
	compare("requests", sameResources(deployment.Requests, status.Requests))
	compareKeys("label", deployment.Labels, status.Labels, map[string]string{"faas_function": status.Name, RevisionLabel: status.Labels[RevisionLabel]})
	compareKeys("annotation", deployment.Annotations, status.Annotations, map[string]string{"prometheus.io.scrape": "false"})

	// Community Edition is known to leave these three out. From any other, silence may mean that they are not set.
	silent := p.Community()
	if !silent || len(status.EnvVars) > 0 {
		compareKeys("environment variable", deployment.EnvVars, status.EnvVars, nil)
	}
	if !silent || len(status.Constraints) > 0 {
		compare("constraints", sameSet(deployment.Constraints, status.Constraints))
	}
	if !silent || status.ReadOnlyRootFilesystem {
		compare("readonly_root_filesystem", deployment.ReadOnlyRootFilesystem == status.ReadOnlyRootFilesystem)
	}
	return found
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Compact(slices.Sorted(slices.Values(a))), slices.Compact(slices.Sorted(slices.Values(b))))
}

// sameResources compares amounts, since Kubernetes respells a quantity.
func sameResources(a, b *Resources) bool {
	first, badFirst := a.Parse()
	second, badSecond := b.Parse()
	return badFirst == nil && badSecond == nil && first == second
}
