package monitor

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/thaw/thaw/agentd/loop"
	"github.com/thaw/thaw/agentd/state"
	"github.com/thaw/thaw/internal/openfaas"
)

// statusFormat changes when a field goes or changes its meaning.
const statusFormat = 1

// Status is the answer to /status.
type Status struct {
	Format int `json:"format"`
	About
	Phase     Phase                 `json:"phase"`
	Ready     bool                  `json:"ready"`
	Loop      loop.Status           `json:"loop"`
	State     state.Health          `json:"state"`
	Functions []loop.FunctionStatus `json:"functions"`
}

func (m *Monitor) status(v view, functions ...loop.FunctionStatus) Status {
	return Status{
		Format: statusFormat, About: m.about, Phase: v.phase, Ready: v.unready() == "",
		Loop: v.loop.Status(), State: v.saving(), Functions: append([]loop.FunctionStatus{}, functions...),
	}
}

func (m *Monitor) serveStatus(w http.ResponseWriter, r *http.Request) {
	var status Status
	if v, query := m.view(), r.URL.Query(); !query.Has("function") {
		status = m.status(v, v.loop.Functions(true)...)
	} else if function, found := v.loop.Function(strings.TrimSuffix(query.Get("function"), "."+openfaas.DefaultNamespace)); found {
		status = m.status(v, function)
	} else {
		http.Error(w, "agentd knows no such function; outside the default namespace, ask for NAME.NAMESPACE", http.StatusNotFound)
		return
	}
	body, err := json.MarshalIndent(status, "", "  ")
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	_, _ = w.Write(append(body, '\n')) // It fails only if the client has gone.
}
