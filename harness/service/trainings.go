package service

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/thaw/thaw/agentd/policy/qresources"
	"github.com/thaw/thaw/harness/store"
	"github.com/thaw/thaw/harness/train"
	"github.com/thaw/thaw/internal/plain"
)

const (
	largestPlan = 16 << 10
	mostTraces  = 100
	planExample = `{"traces": [1, 2], "evaluate": [3], "policy": "q-resources", "seed": 1}`
)

func (s *service) start(w http.ResponseWriter, r *http.Request) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, largestPlan))
	if err != nil {
		return s.badBody(err)
	}
	plan, err := parsePlan(body)
	if err != nil {
		return refuse(http.StatusBadRequest, "%v; want JSON such as %s", err, planExample)
	}
	settings, err := train.ParseSettings(plan.Spec)
	if err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	var id store.ID
	if err = s.checkSize(r.Context(), plan); err == nil {
		id, err = s.queue.add(r.Context(), plan, settings)
	}
	// It is the body that is wrong, not the path.
	if errors.Is(err, store.ErrNotFound) {
		return refuse(http.StatusBadRequest, "%v", err)
	} else if err != nil {
		return err
	}
	return sendCreated(w, r, http.StatusAccepted, id, s.Store.Training)
}

func parsePlan(body []byte) (store.Plan, error) {
	plan := store.Plan{Spec: qresources.Name, Seed: 1}
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	if !json.Valid(body) {
		return plan, json.Unmarshal(body, &plan)
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&plan)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return plan, fmt.Errorf("%s has an unexpected %s", cmp.Or(wrong.Field, "the body"), wrong.Value)
	}
	switch {
	case err != nil:
		return plan, err
	case len(plan.Traces) == 0:
		return plan, errors.New("traces must name a trace to train on")
	case len(plan.Traces)+len(plan.Evaluate) > mostTraces:
		return plan, fmt.Errorf("a training may use at most %d traces", mostTraces)
	case len(slices.Compact(slices.Sorted(slices.Values(plan.Traces)))) < len(plan.Traces):
		return plan, errors.New("traces names one trace twice")
	}
	return plan, nil
}

func (s *service) checkSize(ctx context.Context, plan store.Plan) error {
	records := 0
	for _, id := range slices.Concat(plan.Traces, plan.Evaluate) {
		trace, err := s.Store.Trace(ctx, id)
		if err != nil {
			return err
		}
		records += trace.Records
	}
	if records > s.limits.records {
		return refuse(http.StatusBadRequest, "the traces hold %s records, more than a training's limit of %s", plain.Count(records), plain.Count(s.limits.records))
	}
	functions, err := s.Store.CountFunctions(ctx, plan.Traces...)
	if err == nil && functions > s.limits.functions {
		return refuse(http.StatusBadRequest, "the traces hold %s functions, more than a training's limit of %s", plain.Count(functions), plain.Count(s.limits.functions))
	}
	return err
}

func (s *service) cancel(ctx context.Context, id store.ID) (store.Training, error) {
	if err := s.Store.Cancel(ctx, id); err != nil {
		return store.Training{}, err
	}
	s.queue.drop(id)
	return s.Store.Training(ctx, id)
}

func (s *service) deleteTraining(ctx context.Context, id store.ID) error {
	err := s.Store.DeleteTraining(ctx, id)
	if err == nil {
		s.queue.drop(id)
	}
	return err
}

// labels are worked out again from the traces, which neither change nor go while a training names them.
func (s *service) labels(w http.ResponseWriter, r *http.Request, id store.ID) error {
	training, err := s.Store.Training(r.Context(), id)
	if err != nil {
		return err
	}
	data, err := s.Store.Dataset(r.Context(), training.Traces...)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	if data.Prepare(training.SLO).WriteCSV(s.watch(w, r)) != nil {
		// Cutting the connection keeps part of a table from passing for the whole.
		panic(http.ErrAbortHandler)
	}
	return nil
}

func (s *service) newestPolicy(w http.ResponseWriter, r *http.Request) error {
	model, err := s.Store.NewestModel(r.Context())
	if err == nil {
		send(w, http.StatusOK, jsonType, model)
	}
	return err
}
