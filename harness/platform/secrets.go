package platform

import (
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/thaw/thaw/internal/openfaas"
)

const (
	maxSecrets = 1000
	// maxSecretSize is Kubernetes' limit.
	maxSecretSize = 1 << 20
)

func (p *Platform) listSecrets(*http.Request) (any, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	secrets := []openfaas.Secret{}
	for _, name := range slices.Sorted(maps.Keys(p.secrets)) {
		secrets = append(secrets, openfaas.Secret{Name: name, Namespace: openfaas.DefaultNamespace})
	}
	return secrets, nil
}

// storeSecret creates a secret on POST, and changes one on PUT.
func (p *Platform) storeSecret(r *http.Request, secret openfaas.Secret) error {
	if err := checkSecret(secret); err != nil {
		return err
	}
	value := secret.RawValue
	if len(value) == 0 {
		value = []byte(secret.Value)
	}
	if len(value) > maxSecretSize {
		return refuse(http.StatusRequestEntityTooLarge, "secret %q is larger than %d MiB", secret.Name, maxSecretSize>>20)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	switch _, exists := p.secrets[secret.Name]; {
	case exists && r.Method == http.MethodPost:
		return refuse(http.StatusConflict, "secret %q already exists: update it with PUT", secret.Name)
	case !exists && r.Method == http.MethodPut:
		return noSuchSecret(http.StatusNotFound, secret.Name)
	case !exists && len(p.secrets) >= maxSecrets:
		return refuse(http.StatusBadRequest, "the platform already has its limit of %d secrets", maxSecrets)
	}
	p.secrets[secret.Name] = value
	return nil
}

func (p *Platform) removeSecret(_ *http.Request, secret openfaas.Secret) error {
	if err := checkSecret(secret); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, exists := p.secrets[secret.Name]; !exists {
		return noSuchSecret(http.StatusNotFound, secret.Name)
	}
	delete(p.secrets, secret.Name)
	return nil
}

func (p *Platform) secretsNamed(names []string) (map[string][]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	secrets := map[string][]byte{}
	for _, name := range names {
		value, exists := p.secrets[name]
		if !exists {
			return nil, noSuchSecret(http.StatusBadRequest, name)
		}
		secrets[name] = value
	}
	return secrets, nil
}

func checkSecret(secret openfaas.Secret) error {
	if err := errors.Join(openfaas.CheckSecretName(secret.Name), checkNamespace(secret.Namespace)); err != nil {
		return invalid(err)
	}
	return nil
}

func noSuchSecret(code int, name string) error { return refuse(code, "secret %q does not exist", name) }
