package kubernetes

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/thaw/thaw/harness/builtin"
	"github.com/thaw/thaw/harness/runtimes"
	"github.com/thaw/thaw/internal/openfaas"
)

const (
	runLabel = "thaw.run"
	// groupLabel holds the name of a Deployment or of a trial pod.
	groupLabel = "thaw.group"
	// limitsAnnotation holds the limits that a pod was made for. Its spec may differ, if the cluster adjusts them.
	limitsAnnotation = "thaw.limits"

	containerName = "function"
	// functionUser is the one that OpenFaaS imposes when told to run no function as root.
	functionUser = 12000
	// cpuOvercommit is the limit over the request. Most replicas are idle, and few would fit if they asked for it all.
	cpuOvercommit = 20
	// noticeSeconds lets a pod that someone else deletes be taken out of rotation before it gets SIGTERM.
	noticeSeconds = 2
)

func (r *runtime) metadata(group string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: group, Labels: map[string]string{runLabel: r.id, groupLabel: group}}
}

func (r *runtime) deploymentObject(name string, spec runtimes.Spec) *appsv1.Deployment {
	metadata := r.metadata(name)
	return &appsv1.Deployment{ObjectMeta: metadata, Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(0)),
		Selector: &metav1.LabelSelector{MatchLabels: metadata.Labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: metadata.Labels, Annotations: map[string]string{limitsAnnotation: limitsText(spec.Limits)}},
			Spec:       r.functionPod(name, spec),
		},
	}}
}

// restrictedPod runs the image within the Pod Security Standards' "restricted" level, with no access to the cluster.
func (r *runtime) restrictedPod(spec runtimes.Spec) corev1.PodSpec {
	container := corev1.Container{
		Name: containerName, Image: spec.Image, Resources: resources(spec.Limits),
		// Always, the default for :latest, would add a call to the registry to every cold start.
		ImagePullPolicy:          corev1.PullIfNotPresent,
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			ReadOnlyRootFilesystem: new(spec.ReadOnlyRoot), AllowPrivilegeEscalation: new(false),
			Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
	if spec.Image == builtin.Image {
		if container.Image = cmp.Or(r.image, builtin.Image); r.image == "" {
			// No registry's image of that name is ours.
			container.ImagePullPolicy = corev1.PullNever
		}
	}
	return corev1.PodSpec{
		Containers: []corev1.Container{container}, NodeSelector: map[string]string{corev1.LabelOSStable: "linux"},
		AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(int64(functionUser)), RunAsGroup: new(int64(functionUser)),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
}

// functionPod takes its secrets from the Secret of the given name.
func (r *runtime) functionPod(name string, spec runtimes.Spec) corev1.PodSpec {
	pod := r.restrictedPod(spec)
	container := &pod.Containers[0]
	container.Env = environment(spec)
	container.Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: noticeSeconds}}}
	container.ReadinessProbe = &corev1.Probe{
		ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/_/health", Port: intstr.FromInt32(runtimes.Port)}},
		// A replica that is only saturated must not be taken for dead.
		PeriodSeconds: 1, TimeoutSeconds: 5, FailureThreshold: 30,
	}
	mount := func(volume, path string, source corev1.VolumeSource) {
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: volume, VolumeSource: source})
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: volume, MountPath: path})
	}
	if spec.ReadOnlyRoot {
		mount("tmp", "/tmp", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	}
	if len(spec.Secrets) > 0 {
		mount("secrets", runtimes.SecretsFolder, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name}})
	}
	return pod
}

func environment(spec runtimes.Spec) (variables []corev1.EnvVar) {
	values := map[string]string{}
	maps.Copy(values, spec.Env)
	if spec.Image == builtin.Image {
		// With no name, a replica takes its pod's.
		maps.Copy(values, map[string]string{"replica": "", "supervised": "false", "host": "", "port": strconv.Itoa(runtimes.Port)})
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		// Kubernetes would expand $(NAME), and turn $$ into $.
		variables = append(variables, corev1.EnvVar{Name: name, Value: strings.ReplaceAll(values[name], "$", "$$")})
	}
	return variables
}

func resources(limits openfaas.Limits) corev1.ResourceRequirements {
	needs := corev1.ResourceRequirements{Limits: corev1.ResourceList{}, Requests: corev1.ResourceList{}}
	if limits.MemoryBytes > 0 {
		memory := *resource.NewQuantity(limits.MemoryBytes, resource.BinarySI)
		needs.Limits[corev1.ResourceMemory], needs.Requests[corev1.ResourceMemory] = memory, memory
	}
	if limits.MilliCPU > 0 {
		milliCPU := max(limits.MilliCPU, runtimes.LeastMilliCPU)
		needs.Limits[corev1.ResourceCPU] = *resource.NewMilliQuantity(milliCPU, resource.DecimalSI)
		needs.Requests[corev1.ResourceCPU] = *resource.NewMilliQuantity(max(milliCPU/cpuOvercommit, 1), resource.DecimalSI)
	}
	return needs
}

// hasLimits ignores any that a namespace's LimitRange has added.
func hasLimits(actual *corev1.ResourceRequirements, limits openfaas.Limits) bool {
	for name, quantity := range resources(limits).Limits {
		if actual == nil || !quantity.Equal(actual.Limits[name]) {
			return false
		}
	}
	return true
}

// resizable reports whether a pod can go from one to the other in place. It can neither gain nor shed a limit.
func resizable(from, to openfaas.Limits) bool {
	return (from.MemoryBytes > 0) == (to.MemoryBytes > 0) && (from.MilliCPU > 0) == (to.MilliCPU > 0)
}

// withLimits is the change that gives them to a pod, or to a template of one.
func withLimits(limits openfaas.Limits) fields {
	return fields{
		"metadata": fields{"annotations": fields{limitsAnnotation: limitsText(limits)}},
		"spec":     fields{"containers": []fields{{"name": containerName, "resources": resources(limits)}}},
	}
}

func limitsText(limits openfaas.Limits) string {
	return fmt.Sprintf("%dm/%d", limits.MilliCPU, limits.MemoryBytes)
}
