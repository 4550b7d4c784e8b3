package platform

import "net/http"

// notification is what the hook reads of Alertmanager's message.
type notification struct {
	Alerts []struct {
		Status string `json:"status"`
		Labels struct {
			Function string `json:"function_name"`
		} `json:"labels"`
	} `json:"alerts"`
}

// alert takes one step for each function that the notification names.
func (p *Platform) alert(_ *http.Request, body notification) error {
	firing := map[string]bool{}
	for i, alert := range body.Alerts {
		if alert.Status != "firing" && alert.Status != "resolved" {
			return refuse(http.StatusBadRequest, "alerts[%d].status is %q: want firing or resolved", i, alert.Status)
		}
		name := bareName(alert.Labels.Function)
		firing[name] = firing[name] || alert.Status == "firing"
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	for name, firing := range firing {
		// An alert can outlive its function. An error would have the whole notification sent again, and
		// the other functions stepped twice. Resolutions are repeated too, and must not wake a function.
		if f := p.functions[name]; f != nil && (firing || f.desired > 0) {
			f.scale(f.revision.scaling.AfterAlert(f.desired, firing))
		}
	}
	return nil
}
