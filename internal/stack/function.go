package stack

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/thaw/thaw/internal/openfaas"
	"github.com/thaw/thaw/internal/suggest"
	"github.com/thaw/thaw/internal/yamlfile"
)

var functionKeys = []string{
	"image", "fprocess", "environment", "environment_file", "secrets", "labels", "annotations", "limits", "requests",
	"readonly_root_filesystem", "namespace", "constraints",
	// Only a build reads these.
	"lang", "handler", "skip_build", "build_args", "build_options", "build_secrets", "platforms",
	yamlfile.Extensions,
}

// scaleLabels are those that openfaas.Settings.Scaling reads, without their prefix.
var scaleLabels = []string{"min", "max", "factor", "type", "target", "target-proportion", "zero", "zero-duration", "down.window"}

// unsupportedAnnotations begin the annotations with which OpenFaaS changes a replica's probes, placement or identity.
var unsupportedAnnotations = []string{"com.openfaas.health.", "com.openfaas.ready.", "com.openfaas.profile", "com.openfaas.serviceaccount"}

func (r *reader) function(entry yamlfile.Value) Function {
	if err := openfaas.CheckName(entry.Key); err != nil {
		entry.Failf("function %v", err)
	}
	fields := entry.Fields(functionKeys...)
	f := Function{Line: entry.Line, Deployment: openfaas.Deployment{Service: entry.Key, Settings: openfaas.Settings{
		Image:                  image(fields.Need("image")),
		Namespace:              r.namespace(fields.Get("namespace")),
		EnvVars:                r.environment(fields.Get("environment"), fields.Get("environment_file")),
		Constraints:            r.constraints(fields.Get("constraints")),
		Secrets:                r.secrets(entry.Key, fields.Get("secrets")),
		Labels:                 texts(fields.Get("labels"), r.checkLabel),
		Annotations:            texts(fields.Get("annotations"), r.checkAnnotation),
		Limits:                 resources(fields.Get("limits")),
		Requests:               resources(fields.Get("requests")),
		ReadOnlyRootFilesystem: fields.Get("readonly_root_filesystem").Bool(),
	}}}
	f.EnvProcess, _ = fields.Get("fprocess").Text()
	if r.deployed {
		f.Doubt = r.doubt(f, fields.Get("lang"))
	}
	// Each setting has been checked at its own line. What is left is how they go together.
	if r.file.Err() == nil && r.otherFiles == nil {
		if err := f.Validate(); err != nil {
			entry.Failf("function %s: %v", entry, err)
		}
	}
	return f
}

func (r *reader) doubt(f Function, lang yamlfile.Value) string {
	if len(r.unset) > 0 {
		// Even one with a default may have been set at the deploy, and an anchor can carry it to any function.
		return fmt.Sprintf("%s uses variables that are unset here (%s); set them as they were for faas-cli deploy, empty if they were unset",
			r.stack.File, strings.Join(slices.Sorted(maps.Keys(r.unset)), ", "))
	}
	if template, _ := lang.Text(); f.EnvProcess == "" && template != "" && !strings.EqualFold(template, "dockerfile") {
		return fmt.Sprintf("%s:%d: faas-cli took the function's fprocess from its template; write it in the stack, as faas-cli describe shows it",
			r.stack.File, f.Line)
	}
	return ""
}

func (r *reader) constraints(v yamlfile.Value) []string {
	var all []string
	for _, item := range v.Items() {
		if text, ok := item.Text(); ok {
			all = append(all, text)
		}
	}
	if len(all) > 0 && !r.deployed {
		v.Failf("constraints are not supported: replicas are not placed on nodes")
	}
	return all
}

func image(v yamlfile.Value) string {
	name, _ := v.Text()
	if name == "" {
		return ""
	}
	// This is the shape that an unset variable leaves.
	if strings.ContainsAny(name, " \t\n$") || strings.Contains(name, "//") || strings.Trim(name, "/:") != name {
		v.Failf("image %s is not a whole image name; is a variable unset, or written without braces?", yamlfile.Quote(name))
	}
	if !strings.Contains(path.Base(name), ":") {
		name += ":latest"
	}
	return name
}

func (r *reader) namespace(v yamlfile.Value) string {
	name, _ := v.Text()
	if name != "" && name != openfaas.DefaultNamespace && !r.deployed {
		v.Failf("namespace %s is not supported; only %s is", yamlfile.Quote(name), openfaas.DefaultNamespace)
	}
	return name
}

func resources(v yamlfile.Value) *openfaas.Resources {
	if !v.Given() {
		return nil
	}
	fields := v.Fields("memory", "cpu")
	var both openfaas.Resources
	both.Memory, _ = fields.Get("memory").Text()
	both.CPU, _ = fields.Get("cpu").Text()
	for key, one := range map[string]*openfaas.Resources{"memory": {Memory: both.Memory}, "cpu": {CPU: both.CPU}} {
		if _, err := one.Parse(); err != nil {
			fields.Get(key).Failf("%s: %v", v.Key, err)
		}
	}
	return &both
}

// texts reads a mapping of scalars, in which a key with no value is the empty string.
func texts(v yamlfile.Value, check func(entry yamlfile.Value, text string)) map[string]string {
	values := map[string]string{}
	for _, entry := range v.Entries() {
		text, ok := entry.Text()
		if ok || !entry.Given() {
			check(entry, text)
		}
		values[entry.Key] = text
	}
	return values
}

func (r *reader) checkLabel(entry yamlfile.Value, text string) {
	key, scales := strings.CutPrefix(entry.Key, openfaas.ScaleLabelPrefix)
	switch {
	case !scales || r.deployed:
	case !slices.Contains(scaleLabels, key):
		entry.Failf("label %s is not supported; after %s, %s", entry, openfaas.ScaleLabelPrefix, suggest.Hint(key, scaleLabels))
	case key == "type" && text != "rps" && text != "":
		entry.Failf("label %s is %s, which is not supported; only the rps autoscaler is emulated", entry, yamlfile.Quote(text))
	default:
		if _, err := (openfaas.Settings{Labels: map[string]string{entry.Key: text}}).Scaling(); err != nil {
			entry.Failf("%v", err)
		}
	}
}

func (r *reader) checkAnnotation(entry yamlfile.Value, _ string) {
	if !r.deployed && slices.ContainsFunc(unsupportedAnnotations, func(prefix string) bool { return strings.HasPrefix(entry.Key, prefix) }) {
		entry.Failf("annotation %s is not supported: it changes how OpenFaaS probes or runs a replica", entry)
	}
}
