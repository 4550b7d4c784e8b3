package openfaastest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/thaw/thaw/internal/openfaas"
)

// AddSecret stores a secret, as its user would.
func (g *Gateway) AddSecret(secret openfaas.Secret) {
	g.locked(func() { g.secrets[keyOf(secret.Name, secret.Namespace)] = secret })
}

// Secrets lists the secrets as Names does the functions.
func (g *Gateway) Secrets() (names []string) {
	g.locked(func() { names = namesOf(g.secrets) })
	return names
}

func (g *Gateway) checkSecrets(deployment openfaas.Deployment) error {
	for _, name := range deployment.Secrets {
		if _, found := g.secrets[keyOf(name, deployment.Namespace)]; !found {
			return fmt.Errorf("secret %s was not found", name)
		}
	}
	return nil
}

func (g *Gateway) listSecrets(w http.ResponseWriter, r *http.Request) {
	namespace, listed := cmp.Or(r.URL.Query().Get("namespace"), openfaas.DefaultNamespace), []openfaas.Secret{}
	for key, secret := range g.secrets {
		if key == keyOf(secret.Name, namespace) {
			listed = append(listed, openfaas.Secret{Name: secret.Name, Namespace: namespace})
		}
	}
	_ = json.NewEncoder(w).Encode(listed)
}

func (g *Gateway) createSecret(w http.ResponseWriter, r *http.Request) {
	var secret openfaas.Secret
	if !decode(w, r, &secret) {
		return
	}
	key := keyOf(secret.Name, secret.Namespace)
	// faasd keeps secrets as files, and is taken to overwrite one.
	if _, exists := g.secrets[key]; exists && g.edition != Faasd {
		http.Error(w, "the secret exists", http.StatusConflict)
		return
	}
	g.secrets[key] = secret
	g.accept(w)
}

func (g *Gateway) deleteSecret(w http.ResponseWriter, r *http.Request) {
	var secret openfaas.Secret
	if !decode(w, r, &secret) {
		return
	}
	key := keyOf(secret.Name, secret.Namespace)
	if _, exists := g.secrets[key]; !exists {
		http.NotFound(w, r)
		return
	}
	delete(g.secrets, key)
	g.accept(w)
}
