// Package cmdenv is what every command is given: the terminal, the global flags and the cluster.
package cmdenv

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/version"

	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // kubeconfigs that kubectl accepts must work here
)

const dialTimeout = 10 * time.Second

// Env is one run of the CLI. Data goes to Out and the story to Err.
type Env struct {
	In       io.Reader
	Out, Err io.Writer

	kubeconfig, context string
	requestTimeout      time.Duration
	cluster             rook.Selector
	operatorNamespace   string

	// Config and Client connect on first use, so commands that work from files need no cluster.
	Config func() (*rest.Config, error)
	Client func() (client.Client, error)
}

// New returns an Env on these streams.
func New(in io.Reader, out, errOut io.Writer) *Env {
	env := &Env{In: in, Out: out, Err: errOut}
	env.Config = sync.OnceValues(env.loadConfig)
	env.Client = sync.OnceValues(env.connect)
	return env
}

// AddFlags declares the flags that every command takes.
func (e *Env) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&e.kubeconfig, "kubeconfig", "", "kubeconfig `file` to use")
	flags.StringVar(&e.context, "context", "", "kubeconfig context to use")
	flags.DurationVar(&e.requestTimeout, "request-timeout", time.Minute, "how long to wait for one answer from the API server; 0 waits for ever")
	flags.StringVarP(&e.cluster.Namespace, "namespace", "n", "", "namespace of the CephCluster (default $POD_NAMESPACE, else found)")
	flags.StringVar(&e.cluster.Name, "ceph-cluster", "", "name of the CephCluster (default $ROOK_CEPH_CLUSTER_CRD_NAME, else found)")
	flags.StringVar(&e.operatorNamespace, "rook-namespace", "", "namespace of Rook's operator (default $ROOK_OPERATOR_NAMESPACE, else found)")
}

// Selector is the CephCluster that the flags, or the variables of Ceph's Rook module, ask for.
func (e *Env) Selector() rook.Selector {
	return rook.Selector{
		Namespace: cmp.Or(e.cluster.Namespace, os.Getenv("POD_NAMESPACE")),
		Name:      cmp.Or(e.cluster.Name, os.Getenv("ROOK_CEPH_CLUSTER_CRD_NAME")),
	}
}

// RookNamespace is the namespace of Rook's operator, or empty if the user named none.
func (e *Env) RookNamespace() string {
	return cmp.Or(e.operatorNamespace, os.Getenv("ROOK_OPERATOR_NAMESPACE"))
}

// Cluster connects and finds the CephCluster to work on.
func (e *Env) Cluster(ctx context.Context) (client.Client, rook.Cluster, error) {
	c, err := e.Client()
	if err != nil {
		return nil, rook.Cluster{}, err
	}
	cluster, err := rook.FindCluster(ctx, c, e.Selector())
	return c, cluster, err
}

// Context names the kubeconfig's context in use. There is none inside a pod.
func (e *Env) Context() (string, error) {
	raw, err := e.loader().RawConfig()
	return cmp.Or(e.context, raw.CurrentContext), err
}

// Contexts names all of the kubeconfig's contexts.
func (e *Env) Contexts() ([]string, error) {
	raw, err := e.loader().RawConfig()
	return slices.Sorted(maps.Keys(raw.Contexts)), err
}

func (e *Env) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = e.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: e.context})
}

func (e *Env) loadConfig() (*rest.Config, error) {
	config, err := e.loader().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errNoKubeconfig
	}
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w; check --kubeconfig, $KUBECONFIG and --context", err)
	}
	config.UserAgent = "stowage/" + version.String()
	config.Timeout = e.requestTimeout
	config.Dial = (&net.Dialer{Timeout: dialTimeout}).DialContext
	config.QPS = -1 // the server's priority and fairness paces us
	config.WarningHandler = rest.NewWarningWriter(e.Err, rest.WarningWriterOptions{Deduplicate: true})
	return config, nil
}

func (e *Env) connect() (client.Client, error) {
	config, err := e.Config()
	if err != nil {
		return nil, err
	}
	return client.New(config, client.Options{Scheme: kube.Scheme(), FieldOwner: kube.FieldManager})
}
