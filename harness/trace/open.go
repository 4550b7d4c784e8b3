package trace

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/thaw/thaw/internal/table"
)

// Open reads a file or a folder. The caller closes the trace.
func Open(ctx context.Context, path string, selection Selection) (*Trace, error) {
	return open(ctx, path, selection, defaultBudget)
}

func open(ctx context.Context, path string, selection Selection, budget budget) (*Trace, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	b := newBuilder(ctx, filepath.Base(absolute), selection, budget)
	return b.build(func() error {
		files, err := b.list(path)
		if err != nil {
			return err
		}
		read, err := readerOf(files)
		if err != nil {
			return err
		}
		b.coverage.namedDays = map[int]bool{}
		for _, f := range files {
			b.coverage.namedDays[f.day] = true
		}
		return read(b, files)
	})
}

// kind is a sort of table, known by its header.
type kind struct {
	name       string
	recognises func(table.Header) bool
}

var (
	azureCounts     = &kind{"Azure 2019 invocations", isAzureCounts}
	azureDurations  = &kind{"Azure 2019 durations", having("hashfunction", "average")}
	azureMemory     = &kind{"Azure 2019 memory", having("averageallocatedmb")}
	azureRequests   = &kind{"Azure 2021 requests", having("app", "func", "endtimestamp", "duration")}
	huaweiRequests  = &kind{"Huawei 2025 requests", having("funcname", "timeworker", "totalcostworker")}
	huaweiStarts    = &kind{"Huawei 2025 cold starts", having("funcname", "time", "totalcostcoldstart")}
	huaweiFunctions = &kind{"Huawei 2025 functions", having("funcid", "triggertypeinvocationtype")}
	huaweiSeries    = &kind{"Huawei time series", isHuaweiSeries}
	plainCounts     = &kind{"counts", isPlainCounts}
	plainCalls      = &kind{"a row a call", isPlain}

	// kinds has the more particular headers first.
	kinds = []*kind{
		azureDurations, azureMemory, azureCounts, azureRequests,
		huaweiRequests, huaweiStarts, huaweiFunctions, huaweiSeries, plainCounts, plainCalls,
	}
)

func having(keys ...string) func(table.Header) bool {
	return func(header table.Header) bool { return header.Has(keys...) }
}

func kindOf(header table.Header) *kind {
	if i := slices.IndexFunc(kinds, func(k *kind) bool { return k.recognises(header) }); i >= 0 {
		return kinds[i]
	}
	return nil
}

// layouts are the kinds that give calls, each with those that may lie beside it.
var layouts = []struct {
	calls  *kind
	beside []*kind
	read   func(*builder, files) error
}{
	{azureCounts, []*kind{azureDurations, azureMemory}, readAzure2019},
	{azureRequests, nil, readAzure2021},
	{huaweiRequests, []*kind{huaweiStarts, huaweiFunctions}, readHuaweiRequests},
	{huaweiSeries, []*kind{huaweiStarts, huaweiFunctions}, readHuaweiSeries},
	{huaweiStarts, []*kind{huaweiFunctions}, readHuaweiStarts},
	{plainCounts, nil, readPlain},
	{plainCalls, nil, readPlain},
}

func readerOf(all files) (func(*builder, files) error, error) {
	for _, layout := range layouts {
		calls := all.of(layout.calls)
		if len(calls) == 0 {
			continue
		}
		for _, f := range all {
			if f.kind != layout.calls && !slices.Contains(layout.beside, f.kind) {
				return nil, fmt.Errorf("%s holds %s and %s holds %s, which are not one trace: name one file, or a folder with one layout",
					calls[0].path, layout.calls.name, f.path, f.kind.name)
			}
		}
		return layout.read, nil
	}
	return nil, fmt.Errorf("%s holds %s, and no calls: name a folder that also has the invocations or requests", all[0].path, all[0].kind.name)
}
