// Package apiserver runs a real Kubernetes API server, with no nodes and no controllers, for one package's tests.
package apiserver

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stowage-dev/stowage/deploy/crds"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/test/rookcrds"
	"github.com/stowage-dev/stowage/test/tools"
)

const patience = 3 * time.Minute

// Options say which definitions the server starts with.
type Options struct {
	// Stowage installs our own.
	Stowage bool
	// Rook installs those of a Rook release. They are schemaless without the
	// reference data, so a test of the schema must call shared.Path first.
	Rook rookcrds.Version
}

// Server is a running API server.
type Server struct {
	// Config, Client and the Kubeconfig file are an administrator's.
	Config     *rest.Config
	Client     client.WithWatch
	Kubeconfig string

	env *envtest.Environment
	dir string
}

// Main is a whole TestMain: it sets *server, runs the tests and exits.
func Main(m *testing.M, server **Server, options Options) {
	// Fuzzing runs no test, and a worker may be killed before it could stop a server.
	if flag.Parse(); flag.Lookup("test.fuzzworker").Value.String() == "true" || flag.Lookup("test.run").Value.String() == "^$" && flag.Lookup("test.fuzz").Value.String() != "" {
		os.Exit(m.Run())
	}
	started, err := Start(context.Background(), options)
	if err != nil {
		fmt.Fprintln(os.Stderr, "start the API server:", err)
		os.Exit(1)
	}
	*server = started
	code := m.Run()
	if err := started.Stop(); err != nil {
		fmt.Fprintln(os.Stderr, "stop the API server:", err)
	}
	os.Exit(code)
}

// New starts a server for one test that cannot share one.
func New(t testing.TB, options Options) *Server {
	t.Helper()
	server, err := Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Stop(); err != nil {
			t.Log("stop the API server:", err)
		}
	})
	return server
}

// Start starts a server, installing its programs on first use.
func Start(ctx context.Context, options Options) (*Server, error) {
	ctrllog.SetLogger(logr.Discard())
	env, err := environment(ctx, options)
	if err != nil {
		return nil, err
	}
	s := &Server{env: env}
	if s.Config, err = env.Start(); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	s.Config.Wrap(func(next http.RoundTripper) http.RoundTripper { return patient{next} })
	if s.Client, err = client.NewWithWatch(s.Config, client.Options{Scheme: kube.Scheme()}); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	if s.dir, err = os.MkdirTemp("", "stowage-apiserver"); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	s.Kubeconfig = filepath.Join(s.dir, "admin")
	if err := os.WriteFile(s.Kubeconfig, env.KubeConfig, 0o600); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

// patient has the client ask again when the server gives up on a request. Its 34 s
// for a write cannot be raised, and have run out on a machine that also ran the lab.
type patient struct{ next http.RoundTripper }

func (p patient) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := p.next.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusGatewayTimeout {
		response.Header.Set("Retry-After", "1")
	}
	return response, err
}

func environment(ctx context.Context, options Options) (*envtest.Environment, error) {
	programs, err := tools.ControlPlane(ctx)
	if err != nil {
		return nil, err
	}
	env := &envtest.Environment{
		UseExistingCluster:       new(false),
		BinaryAssetsDirectory:    programs,
		ControlPlaneStartTimeout: patience,
		ControlPlaneStopTimeout:  patience,
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: patience},
	}
	// envtest looks for this flag in etcd's help, where 3.4 leaves it out. Without it every write waits for the disk.
	env.ControlPlane.Etcd = &envtest.Etcd{}
	env.ControlPlane.Etcd.Configure().Set("unsafe-no-fsync", "true")
	if options.Stowage {
		if env.CRDs, err = crds.All(); err != nil {
			return nil, err
		}
	}
	if options.Rook != "" {
		rooks, err := rookcrds.Load(options.Rook)
		if err != nil {
			return nil, err
		}
		env.CRDs = append(env.CRDs, rooks...)
	}
	return env, nil
}

// Stop ends the server and removes its files.
func (s *Server) Stop() error { return errors.Join(s.env.Stop(), os.RemoveAll(s.dir)) }

// Namespace makes a new namespace and returns its name.
func (s *Server) Namespace(t testing.TB) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	if err := s.Client.Create(t.Context(), namespace); err != nil {
		t.Fatal(err)
	}
	return namespace.Name
}

// KubeconfigFor returns a kubeconfig file for a user who has only what RBAC grants to that name.
func (s *Server) KubeconfigFor(t testing.TB, name string) string {
	t.Helper()
	user, err := s.env.AddUser(envtest.User{Name: name}, s.Config)
	if err != nil {
		t.Fatal(err)
	}
	text, err := user.KubeConfig()
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
