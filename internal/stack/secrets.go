package stack

import (
	"path/filepath"
	"slices"

	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/yamlfile"
)

const (
	// maxSecretBytes is Kubernetes' limit.
	maxSecretBytes = 1 << 20
	maxSecrets     = 100
)

// Secrets reads the secrets that the functions name, byte for byte, from one file each in dir.
// An empty dir means .secrets beside the stack file.
func (s *Stack) Secrets(dir string, functions []Function) (map[string][]byte, error) {
	if dir == "" {
		dir = filepath.Join(filepath.Dir(s.File), ".secrets")
	}
	problems := yamlfile.File{Name: s.File}
	secrets := map[string][]byte{}
	for _, function := range functions {
		for _, name := range function.Secrets {
			if _, read := secrets[name]; read {
				continue
			}
			path := filepath.Join(dir, name)
			value, err := yamlfile.Read(path, maxSecretBytes)
			if err != nil {
				problems.Failf(s.secretLines[secretUse{function.Service, name}], "cannot read secret %q of function %s from %s: %v", name, function.Service, path, err)
			}
			secrets[name] = value
		}
	}
	if err := problems.Err(); err != nil {
		return nil, err
	}
	return secrets, nil
}

type secretUse struct{ function, secret string }

func (r *reader) secrets(function string, v yamlfile.Value) []string {
	items := v.Items()
	if len(items) > maxSecrets {
		v.Failf("%d secrets are more than the limit of %d", len(items), maxSecrets)
		return nil
	}
	var names []string
	for _, item := range items {
		name, ok := item.Text()
		if !ok || slices.Contains(names, name) {
			continue
		}
		// What is not a name may be the secret itself, so it is not shown.
		if openfaas.CheckSecretName(name) != nil {
			item.Failf("a secret's name must start with a letter or digit, and hold only those, '-', '_' and '.'")
		}
		names = append(names, name)
		r.stack.secretLines[secretUse{function, name}] = item.Line
	}
	return names
}
