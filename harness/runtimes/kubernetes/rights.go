package kubernetes

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
)

// right is one that RBAC can grant, as a SelfSubjectAccessReview spells it.
type right struct {
	Verb        string `json:"verb"`
	Group       string `json:"group"`
	Resource    string `json:"resource"`
	Subresource string `json:"subresource"`
	Namespace   string `json:"namespace"`
}

func (c *cluster) may(ctx context.Context, wanted right) (bool, error) {
	question, err := json.Marshal(fields{"spec": fields{"resourceAttributes": wanted}})
	if err != nil {
		return false, err
	}
	var review struct{ Status struct{ Allowed bool } }
	err = decode(c.core.Post().AbsPath("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews").
		SetHeader("Content-Type", "application/json").Body(question).Do(ctx), &review)
	return review.Status.Allowed, err
}

// checkMayRemove refuses a user who could make pods but not remove them, which would show only when it was too late.
func (c *cluster) checkMayRemove(ctx context.Context) error {
	var lacking []string
	for _, wanted := range []right{
		{Verb: "delete", Group: "apps", Resource: "deployments"},
		{Verb: "delete", Resource: "pods"},
		{Verb: "patch", Resource: "pods"},
	} {
		wanted.Namespace = c.namespace
		if allowed, err := c.may(ctx, wanted); err != nil {
			return err
		} else if !allowed {
			lacking = append(lacking, wanted.Verb+" "+wanted.Resource)
		}
	}
	if len(lacking) > 0 {
		return fmt.Errorf("this user may not %s, so pods would be left running; deploy/kubernetes/eval/rbac.yaml lists the rights that a run needs",
			strings.Join(lacking, " or "))
	}
	return nil
}
