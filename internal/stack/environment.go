package stack

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"

	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/yamlfile"
)

const (
	maxEnvironmentFiles = 20
	maxVariables        = 1000
)

// environment lets each file override the inline variables and the files before it.
func (r *reader) environment(inline, files yamlfile.Value) map[string]string {
	variables := texts(inline, checkVariable)
	items := files.Items()
	if len(items) > maxEnvironmentFiles {
		files.Failf("%d environment files are more than the limit of %d", len(items), maxEnvironmentFiles)
		return nil
	}
	for _, item := range items {
		if path, ok := item.Text(); ok && len(variables) <= maxVariables {
			if _, read := r.environmentFiles[path]; !read {
				r.environmentFiles[path] = r.environmentFile(item, path)
			}
			maps.Copy(variables, r.environmentFiles[path])
		}
	}
	if len(variables) > maxVariables {
		inline.Failf("the function has more than the limit of %d environment variables", maxVariables)
		return nil
	}
	return variables
}

// environmentFile looks where faas-cli does, in the working directory,
// and then where faas-cli would if it were run beside the stack file.
func (r *reader) environmentFile(item yamlfile.Value, written string) map[string]string {
	path, where := written, ""
	source, err := yamlfile.Read(path, yamlfile.MaxBytes)
	if dir := filepath.Dir(r.stack.File); errors.Is(err, fs.ErrNotExist) && !filepath.IsAbs(path) && dir != "." {
		path, where = filepath.Join(dir, path), " in the working directory or in "+dir
		source, err = yamlfile.Read(path, yamlfile.MaxBytes)
	}
	if err == nil {
		source, err = yamlfile.Text(source)
	}
	if err != nil {
		item.Failf("cannot read environment_file %s%s: %v", yamlfile.Quote(written), where, err)
		return nil
	}
	file := yamlfile.File{Name: path, NullIsEmpty: true}
	var variables map[string]string
	if root := file.Parse(source); root.Given() && !root.IsMapping() {
		root.Failf("an environment_file is YAML, with NAME: value lines under the key environment, not NAME=value lines")
	} else {
		variables = texts(root.Fields("environment", yamlfile.Extensions).Get("environment"), checkVariable)
	}
	if err := file.Err(); err != nil {
		r.otherFiles = errors.Join(r.otherFiles, err)
		return nil
	}
	return variables
}

// checkVariable never shows a value.
func checkVariable(entry yamlfile.Value, text string) {
	if entry.Key == "" || strings.ContainsAny(entry.Key, "=\x00") {
		entry.Failf("a variable's name cannot be empty or hold = or NUL; write NAME: value")
	} else if strings.Contains(text, "\x00") {
		entry.Failf("variable %s holds a NUL, which no environment can", entry)
	} else if _, err := (openfaas.Settings{EnvVars: map[string]string{entry.Key: text}}).Scaling(); err != nil {
		entry.Failf("variable %s must be a whole number, 0 or more", entry)
	}
}
