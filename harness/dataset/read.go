package dataset

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/plain"
	"github.com/thaw/thaw/internal/progress"
	"github.com/thaw/thaw/internal/table"
)

// Read joins the files and folders at the paths.
func Read(ctx context.Context, paths ...string) (*Dataset, error) {
	return read(ctx, bounds{MostRecords, MostFunctions}, paths)
}

type bounds struct{ rows, functions int }

// reader goes through the files twice. The first pass counts their rows, so that the records are allocated once.
type reader struct {
	*builder
	ctx  context.Context
	most bounds
	// files have rows, and none is a copy of another.
	files   []file
	surveys map[table.Survey]bool
	// rows and startRows are those of the tables of invocations or requests, and of cold starts.
	rows, startRows int
	runs            map[string]*run
	// starts and pooled are Huawei's cold starts and functions, by region.
	starts map[string]*coldStarts
	pooled map[string]map[string]*tally
}

func read(ctx context.Context, most bounds, paths []string) (*Dataset, error) {
	if len(paths) == 0 {
		return nil, errors.New("no records were named: " + wanted)
	}
	r := &reader{
		builder: newBuilder(), ctx: ctx, most: most,
		surveys: map[table.Survey]bool{}, runs: map[string]*run{},
		starts: map[string]*coldStarts{}, pooled: map[string]map[string]*tally{},
	}
	for _, path := range paths {
		if err := r.list(path); err != nil {
			return nil, err
		}
	}
	if err := r.checkStartsHaveRequests(); err != nil {
		return nil, err
	}
	if err := r.loadStarts(); err != nil {
		return nil, err
	}
	r.records = make([]Record, 0, r.rows)
	for _, f := range r.files {
		var err error
		switch f.layout {
		case invocationsLayout:
			err = r.scan(f, r.readInvocations)
		case requestsLayout:
			err = r.scan(f, r.readRequests)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(r.records) == 0 {
		return nil, r.whyEmpty(paths)
	}
	r.noteUnclaimedStarts()
	return r.dataset(), nil
}

func (r *reader) scan(f file, read func(file, *table.Reader)) error {
	ctx, task := progress.Begin(r.ctx, "Reading "+f.path)
	defer task.End()
	rows, err := table.Open(ctx, f.path, isKnown)
	if err != nil {
		return err
	}
	defer rows.Close()
	read(f, rows)
	return rows.Err()
}

func (r *reader) whyEmpty(paths []string) error {
	named := paths[0]
	if len(paths) > 1 {
		named += " and " + plain.Plural(len(paths)-1, "other path")
	}
	var reasons []string
	for _, why := range omissions {
		if rows := r.leftOut[why]; rows > 0 {
			reasons = append(reasons, plain.Plural(rows, "row")+" with "+string(why))
		}
	}
	if reasons == nil {
		return fmt.Errorf("%s: nothing to train on: there is a header, and no rows", named)
	}
	err := fmt.Errorf("%s: nothing to train on, only %s", named, strings.Join(reasons, ", and "))
	switch {
	case r.leftOut[noLimit] > 0:
		return fmt.Errorf("%w; use is measured against the limits, so each function needs both", err)
	case r.leftOut[noUsage] > 0:
		return fmt.Errorf("%w; %s", err, liveOnly)
	}
	return err
}

// checkFunction fails the rows unless there is room for another function, of this name.
func (r *reader) checkFunction(rows *table.Reader, name string, others int) {
	if err := table.CheckName(name); err != nil {
		rows.Fail("%w", err)
	}
	if others >= r.most.functions {
		rows.Fail("there are over %s functions: does that column hold something else, such as a request's id?", plain.Count(r.most.functions))
	}
}

// enrol gives a function its index, when it has a record.
func (r *reader) enrol(rows *table.Reader, name string, limits openfaas.Limits) int32 {
	index := r.index(identity{name, limits})
	r.checkFunction(rows, name, int(index))
	return index
}
