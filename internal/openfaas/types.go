// Package openfaas describes the OpenFaaS REST API and the gateway's metrics, and is a client of both.
package openfaas

import (
	"cmp"
	"time"
)

const (
	// DefaultNamespace is where functions live unless a request names another.
	DefaultNamespace = "openfaas-fn"
	// User is the gateway's basic-auth user.
	User = "admin"
)

// The gateway's metrics. Each has the label FunctionLabel, whose value is "name.namespace".
const (
	MetricStarted  = "gateway_function_invocation_started"
	MetricFinished = "gateway_function_invocation_total"
	MetricSeconds  = "gateway_functions_seconds"
	MetricReplicas = "gateway_service_count"
	FunctionLabel  = "function_name"
	CodeLabel      = "code"
)

// RunLabel marks a function that Thaw deployed for a while, to evaluate or to probe. Its value is the run's ID.
const RunLabel = "thaw.run"

// LongestSeries is the longest value of FunctionLabel that a function can have: two DNS labels and a dot.
const LongestSeries = 127

// Resources are Kubernetes quantities, such as "128Mi" and "100m".
type Resources struct {
	Memory string `json:"memory,omitempty"`
	CPU    string `json:"cpu,omitempty"`
}

// Settings are the fields that a Deployment and a Status have in common.
type Settings struct {
	Image                  string            `json:"image"`
	Namespace              string            `json:"namespace,omitempty"`
	EnvProcess             string            `json:"envProcess,omitempty"`
	EnvVars                map[string]string `json:"envVars,omitempty"`
	Constraints            []string          `json:"constraints,omitempty"`
	Secrets                []string          `json:"secrets,omitempty"`
	Labels                 map[string]string `json:"labels,omitempty"`
	Annotations            map[string]string `json:"annotations,omitempty"`
	Limits                 *Resources        `json:"limits,omitempty"`
	Requests               *Resources        `json:"requests,omitempty"`
	ReadOnlyRootFilesystem bool              `json:"readOnlyRootFilesystem,omitempty"`
}

// Deployment is the body that creates or updates a function.
type Deployment struct {
	Service string `json:"service"`
	Settings
}

// Status is what a gateway says of a deployed function.
type Status struct {
	Name string `json:"name"`
	Settings
	// Replicas is the desired count.
	Replicas          int       `json:"replicas,omitempty"`
	AvailableReplicas int       `json:"availableReplicas,omitempty"`
	InvocationCount   float64   `json:"invocationCount,omitempty"`
	CreatedAt         time.Time `json:"createdAt,omitzero"`
	Usage             *Usage    `json:"usage,omitempty"`
}

// Series is the value of FunctionLabel in the function's metrics.
func (s Status) Series() string { return s.Name + "." + cmp.Or(s.Namespace, DefaultNamespace) }

// Lasting reports whether it is someone's own function, and not one with RunLabel.
func (s Status) Lasting() bool { return s.Labels[RunLabel] == "" }

// QualifiedName has the namespace after a dot, unless that is DefaultNamespace.
func (s Status) QualifiedName() string {
	if s.Namespace == "" || s.Namespace == DefaultNamespace {
		return s.Name
	}
	return s.Series()
}

// Usage is summed over a function's replicas.
type Usage struct {
	MilliCPU    float64 `json:"cpu,omitempty"`
	MemoryBytes float64 `json:"totalMemoryBytes,omitempty"`
}

// ScaleRequest is the body of POST /system/scale-function/NAME.
type ScaleRequest struct {
	ServiceName string `json:"serviceName"`
	Replicas    int    `json:"replicas"`
	Namespace   string `json:"namespace,omitempty"`
}

// RemoveRequest is the body of DELETE /system/functions.
type RemoveRequest struct {
	FunctionName string `json:"functionName"`
	Namespace    string `json:"namespace,omitempty"`
}

// Secret is a file that functions which name it find under /var/openfaas/secrets.
type Secret struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
	Value     string `json:"value,omitempty"`
	RawValue  []byte `json:"rawValue,omitempty"`
}
