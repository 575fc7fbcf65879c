// Package accounts lets a test act as one of Stowage's service accounts, under the rights and admission policies of a real installation.
package accounts

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/install"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/apiserver"
)

// installations has, by server, what installs Stowage there once.
var installations sync.Map

// Config logs in as an account. The first call for a server installs Stowage there, with the default settings.
func Config(t testing.TB, server *apiserver.Server, account string) *rest.Config {
	t.Helper()
	once, _ := installations.LoadOrStore(server, sync.OnceValue(func() error { return installOn(context.Background(), server) }))
	if err := once.(func() error)(); err != nil {
		t.Fatal(err)
	}
	return impersonate(server, account)
}

// Client is a client for Config.
func Client(t testing.TB, server *apiserver.Server, account string) client.WithWatch {
	t.Helper()
	c, err := connect(server, Config(t, server, account))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// User is the name by which the API server knows an account.
func User(account string) string {
	return "system:serviceaccount:" + settings.Default().Namespace + ":" + account
}

func impersonate(server *apiserver.Server, account string) *rest.Config {
	config := rest.CopyConfig(server.Config)
	config.Impersonate.UserName = User(account)
	return config
}

func connect(server *apiserver.Server, config *rest.Config) (client.WithWatch, error) {
	return client.NewWithWatch(config, client.Options{Scheme: kube.Scheme(), Mapper: server.Client.RESTMapper()})
}

func installOn(ctx context.Context, server *apiserver.Server) error {
	installed := settings.Default()
	if err := (install.Installer{Client: server.Client, Report: func(string, install.Outcome) {}}).Apply(ctx, installed); err != nil {
		return err
	}
	operator, err := connect(server, impersonate(server, installed.ServiceAccounts.Operator))
	if err != nil {
		return err
	}
	// The server takes policies up in rounds. This refusal comes from the last that is installed, and needs the rights too.
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "probe"}, Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1")}},
	}}
	if wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		err = operator.Create(ctx, claim.DeepCopy(), client.DryRunAll)
		return err != nil && strings.Contains(err.Error(), "names its volume"), nil
	}) != nil {
		return fmt.Errorf("the admission policies never took effect; the last answer was: %w", err)
	}
	return nil
}
