package kubernetes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kuberuntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/version"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // Kubeconfigs may name this provider.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/thaw/thaw/internal/cli"
	"github.com/thaw/thaw/internal/openfaas"
)

// cluster is one namespace of an API server. It has REST clients for two API groups, and no clientset,
// whose fifty would take minutes to compile and slow the start of every command.
type cluster struct {
	config *rest.Config
	// context is empty for a pod's own service account.
	context, namespace string
	core, apps         *rest.RESTClient
	// spareDials holds a token for each spare tunnel that is being dialled.
	spareDials chan struct{}
}

func findCluster(options Options) (*cluster, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = options.Kubeconfig, nil
	overrides := &clientcmd.ConfigOverrides{CurrentContext: options.Context}
	overrides.Context.Namespace = options.Namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)

	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: give --kubeconfig or --kube-context, or set KUBECONFIG")
	} else if err != nil {
		return nil, err
	}
	c := &cluster{config: config, context: options.Context, spareDials: make(chan struct{}, dialsAtOnce)}
	if file, _ := loader.RawConfig(); c.context == "" { // ClientConfig has read it without error.
		c.context = file.CurrentContext
	}
	if c.namespace, _, err = loader.Namespace(); err == nil {
		err = openfaas.CheckName(c.namespace)
	}
	if err != nil {
		return nil, fmt.Errorf("namespace: %w", err)
	}
	return c, nil
}

func (c *cluster) inside() bool { return c.context == "" }

func (c *cluster) String() string {
	if c.inside() {
		return fmt.Sprintf("namespace %q of the Kubernetes cluster that this pod is in", c.namespace)
	}
	server := c.config.Host
	if address, err := url.Parse(server); err == nil {
		server = address.Redacted()
	}
	return fmt.Sprintf("namespace %q of Kubernetes context %q (%s)", c.namespace, c.context, server)
}

func (c *cluster) connect() error {
	scheme := kuberuntime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), appsv1.AddToScheme(scheme)); err != nil {
		return err
	}
	c.config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	c.config.UserAgent, c.config.WarningHandler = "thaw/"+cli.Version(), rest.NoWarnings{}
	// The default of five calls a second would show up as cold-start time. The server has limits of its own.
	c.config.QPS = -1
	client := func(path string, group schema.GroupVersion) (*rest.RESTClient, error) {
		config := rest.CopyConfig(c.config)
		config.APIPath, config.GroupVersion = path, &group
		return rest.RESTClientFor(config)
	}
	var err error
	if c.core, err = client("/api", corev1.SchemeGroupVersion); err == nil {
		c.apps, err = client("/apis", appsv1.SchemeGroupVersion)
	}
	return err
}

func (c *cluster) serverVersion(ctx context.Context) (string, error) {
	var info version.Info
	err := decode(c.core.Get().AbsPath("/version").Do(ctx), &info)
	return info.GitVersion, err
}

// decode reads an answer of a type that the scheme lacks.
func decode(result rest.Result, into any) error {
	if err := result.Error(); err != nil {
		return err
	}
	body, _ := result.Raw()
	return json.Unmarshal(body, into)
}

func (c *cluster) client(resource string) *rest.RESTClient {
	if resource == "deployments" || resource == "replicasets" {
		return c.apps
	}
	return c.core
}

// request begins a call about a resource in the namespace.
func (c *cluster) request(verb, resource string) *rest.Request {
	return c.client(resource).Verb(verb).Namespace(c.namespace).Resource(resource)
}

// write is never abandoned halfway, since the server might carry it out after the clean-up had looked.
func write(request *rest.Request) error {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	return request.Do(ctx).Error()
}

func (c *cluster) create(resource string, object kuberuntime.Object) error {
	return write(c.request("POST", resource).Body(object))
}

// fields is part of an object.
type fields = map[string]any

func (c *cluster) patch(resource, name string, change fields, subresource ...string) error {
	body, err := json.Marshal(change)
	if err != nil {
		return err
	}
	return write(c.request("PATCH", resource).Name(name).SubResource(subresource...).
		SetHeader("Content-Type", string(types.StrategicMergePatchType)).Body(body))
}

func (c *cluster) delete(resource, name string) error {
	err := write(c.request("DELETE", resource).Name(name))
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
