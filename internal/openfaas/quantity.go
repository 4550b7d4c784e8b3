package openfaas

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
)

// Limits are Resources as numbers. Zero means no limit.
type Limits struct {
	MemoryBytes int64
	MilliCPU    int64
}

// MaxCores is the most CPU that a quantity may name.
const MaxCores = 4096

// smallestMemory is Docker's floor. It also catches "128m", which means millibytes.
const smallestMemory = 6 << 20

var (
	quantityPattern = regexp.MustCompile(`^(\d+\.?\d*(?:[eE]\d+)?|\.\d+)([a-zA-Z]*)$`)
	quantitySuffix  = map[string]float64{
		"": 1, "m": 1e-3, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12,
		"Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40,
	}
)

// Parse reads both quantities. A nil receiver has no limits.
func (r *Resources) Parse() (Limits, error) {
	var limits Limits
	if r == nil {
		return limits, nil
	}
	if r.Memory != "" {
		bytes, ok := parseQuantity(r.Memory)
		if !ok || bytes < smallestMemory || bytes > 1<<50 {
			return Limits{}, fmt.Errorf("memory %q must be a quantity of at least 6Mi, such as 128Mi or 1Gi", r.Memory)
		}
		limits.MemoryBytes = int64(math.Round(bytes))
	}
	if r.CPU != "" {
		cores, ok := parseQuantity(r.CPU)
		if !ok || cores < 0.001 || cores > MaxCores {
			return Limits{}, fmt.Errorf("cpu %q must be from 1m to 4096 cores, such as 500m or 2", r.CPU)
		}
		limits.MilliCPU = int64(math.Round(cores * 1000))
	}
	return limits, nil
}

// dropZeros clears each quantity of 0, which is how Kubernetes writes one that is not set.
func (s *Settings) dropZeros() {
	for _, r := range []*Resources{s.Limits, s.Requests} {
		if r != nil && r.Memory == "0" {
			r.Memory = ""
		}
		if r != nil && r.CPU == "0" {
			r.CPU = ""
		}
	}
}

func parseQuantity(text string) (float64, bool) {
	parts := quantityPattern.FindStringSubmatch(text)
	if parts == nil {
		return 0, false
	}
	number, err := strconv.ParseFloat(parts[1], 64)
	scale, known := quantitySuffix[parts[2]]
	return number * scale, err == nil && known
}

// Resources writes the limits as quantities. It is nil if there are none.
func (l Limits) Resources() *Resources {
	if l == (Limits{}) {
		return nil
	}
	var r Resources
	if l.MemoryBytes%(1<<20) != 0 {
		r.Memory = strconv.FormatInt(l.MemoryBytes, 10)
	} else if l.MemoryBytes > 0 {
		r.Memory = fmt.Sprintf("%dMi", l.MemoryBytes>>20)
	}
	if l.MilliCPU > 0 {
		r.CPU = fmt.Sprintf("%dm", l.MilliCPU)
	}
	return &r
}
