package openfaas

import (
	"errors"
	"fmt"
	"regexp"
)

var (
	dnsLabel   = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)
	secretName = regexp.MustCompile(`^[a-zA-Z0-9][-_.a-zA-Z0-9]{0,252}$`)
)

// CheckName accepts what OpenFaaS accepts as the name of a function or a namespace.
func CheckName(name string) error {
	if !dnsLabel.MatchString(name) {
		return fmt.Errorf("name %q must be at most 63 lower-case letters, digits and inner hyphens", name)
	}
	return nil
}

// CheckSecretName accepts names that are safe as a file's name.
func CheckSecretName(name string) error {
	if !secretName.MatchString(name) {
		return fmt.Errorf("secret name %q must start with a letter or digit, and hold only those, '-', '_' and '.'", name)
	}
	return nil
}

// Validate reports everything about the deployment that no platform could accept.
func (d Deployment) Validate() error {
	problems := []error{CheckName(d.Service)}
	if d.Image == "" {
		problems = append(problems, errors.New("image is required"))
	}
	if _, err := d.Limits.Parse(); err != nil {
		problems = append(problems, fmt.Errorf("limits: %w", err))
	}
	if _, err := d.Requests.Parse(); err != nil {
		problems = append(problems, fmt.Errorf("requests: %w", err))
	}
	for _, name := range d.Secrets {
		problems = append(problems, CheckSecretName(name))
	}
	_, err := d.Scaling()
	return errors.Join(append(problems, err)...)
}
