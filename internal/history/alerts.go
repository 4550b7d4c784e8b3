package history

import (
	"context"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
)

// Alertmanagers returns the URLs to which Prometheus now sends alerts, safe to show.
func (c *Client) Alertmanagers(ctx context.Context) ([]string, error) {
	limited, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	found, err := c.api.AlertManagers(limited)
	if err != nil {
		return nil, c.explain(ctx, err)
	}
	var addresses []string
	for _, manager := range found.Active {
		addresses = append(addresses, c.server.Quote(manager.URL))
	}
	return addresses, nil
}

// AlertRules returns the names of the alerting rules, safe to show.
func (c *Client) AlertRules(ctx context.Context) ([]string, error) {
	limited, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	found, err := c.api.Rules(limited, nil)
	if err != nil {
		return nil, c.explain(ctx, err)
	}
	var names []string
	for _, group := range found.Groups {
		for _, rule := range group.Rules {
			if alerting, ok := rule.(v1.AlertingRule); ok {
				names = append(names, c.server.Quote(alerting.Name))
			}
		}
	}
	return names, nil
}
