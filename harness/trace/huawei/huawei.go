// Package huawei knows how Huawei's trace of 2025 names its functions, pools and regions.
package huawei

import (
	"bytes"
	"regexp"
	"strconv"

	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/table"
)

const (
	// Credit is what the licence asks for.
	Credit = `Huawei 2025 (CC BY 4.0): Joosen et al., "Serverless Cold Starts and Where to Find Them", EuroSys 2025`
	// Joint stands between the parts of a function's name.
	Joint = "---"
)

var (
	regionName = regexp.MustCompile(`(?i)^(?:.*[/_-])?(?:r|region[ _-]?)(\d)[/_.-]`)
	poolSize   = regexp.MustCompile(Joint + `.*-(\d{1,6})-(\d{1,6})$`)
)

// Region is the last that a file's path names, such as "R5", or empty.
func Region(path string) string {
	if parts := regionName.FindStringSubmatch(path); parts != nil {
		return "R" + parts[1]
	}
	return ""
}

// Namer gives each row's function the name that it has in the time series: funcName---userID---poolName.
// A name is good until the next.
func Namer(rows *table.Reader) func() []byte {
	function, user, pod := rows.Column("funcname"), rows.Column("userid"), rows.Column("podid")
	// pandas writes whole numbers as 400.0 if their column has a gap.
	id := func(column int) []byte { return bytes.TrimSuffix(rows.Cell(column), []byte(".0")) }
	var name []byte
	return func() []byte {
		if name = append(name[:0], id(function)...); len(name) == 0 {
			return nil
		}
		pool := rows.Cell(pod)
		name = append(append(append(name, Joint...), id(user)...), Joint...)
		name = append(name, pool[:max(bytes.LastIndexByte(pool, '-'), 0)]...)
		return name
	}
}

// Limits are those that end the name of a function's pool, in millicores and megabytes.
func Limits(function string) (limits openfaas.Limits, known bool) {
	parts := poolSize.FindStringSubmatch(function)
	if parts == nil {
		return limits, false
	}
	milliCPU, _ := strconv.ParseInt(parts[1], 10, 64)
	megabytes, _ := strconv.ParseInt(parts[2], 10, 64)
	return openfaas.Limits{MilliCPU: milliCPU, MemoryBytes: megabytes << 20}, true
}
