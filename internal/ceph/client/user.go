package client

import (
	"context"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/settings"
)

// User is a Ceph user that Rook makes for us from a CephClient.
type User struct {
	Name string
	Caps map[string]string
}

// Stowage is the everyday user. It has no osd cap, and so no way to read or write data.
var Stowage = User{Name: "stowage", Caps: map[string]string{
	"mon": allow("osd out", "osd in", "osd down", "osd crush reweight", "osd crush rm", "osd set-group", "osd unset-group"),
	"mgr": allow("osd destroy", "osd purge"),
}}

// Bootstrap can add OSDs, and so make keys that reach data. It exists only while a replacement prepares its disk.
var Bootstrap = User{Name: "stowage-bootstrap", Caps: map[string]string{"mon": "allow profile bootstrap-osd"}}

func allow(commands ...string) string {
	grants := []string{"allow r"}
	for _, command := range commands {
		grants = append(grants, fmt.Sprintf("allow command %q", command))
	}
	return strings.Join(grants, ", ")
}

// ConfigSecret is where Rook publishes the monitors' addresses.
const ConfigSecret = "rook-ceph-config" //nolint:gosec // the name of a Secret

// Secret is where Rook puts the user's key.
func (u User) Secret() string { return "rook-ceph-client-" + u.Name }

// Ensure asks Rook for the user.
func (u User) Ensure(ctx context.Context, c kubeclient.Client, namespace string) error {
	have := rook.KindClient.New(namespace, u.Name)
	if err := c.Get(ctx, kubeclient.ObjectKeyFromObject(have), have); kubeclient.IgnoreNotFound(err) != nil {
		return err
	}
	if have.GetDeletionTimestamp() != nil {
		return fmt.Errorf("%w: Rook is still deleting the last CephClient %s/%s", ErrNotReady, namespace, u.Name)
	}
	if caps, _, _ := unstructured.NestedStringMap(have.Object, "spec", "caps"); maps.Equal(caps, u.Caps) {
		return nil
	}
	want := rook.KindClient.New(namespace, u.Name)
	want.SetLabels(settings.Labels(component))
	if err := unstructured.SetNestedStringMap(want.Object, u.Caps, "spec", "caps"); err != nil {
		return err
	}
	// Unlike a create, an apply carries the name that RBAC limits us to.
	return c.Apply(ctx, kubeclient.ApplyConfigurationFromUnstructured(want), kubeclient.FieldOwner(kube.FieldManager), kubeclient.ForceOwnership)
}

// Remove asks Rook to delete the user.
func (u User) Remove(ctx context.Context, c kubeclient.Client, namespace string) error {
	return kubeclient.IgnoreNotFound(c.Delete(ctx, rook.KindClient.New(namespace, u.Name)))
}

// Key reads the user's key.
func (u User) Key(ctx context.Context, c kubeclient.Reader, namespace string) (string, error) {
	return secretValue(ctx, c, namespace, u.Secret(), u.Name)
}

// Monitors reads the monitors' addresses, which change at a failover.
func Monitors(ctx context.Context, c kubeclient.Reader, namespace string) (string, error) {
	return secretValue(ctx, c, namespace, ConfigSecret, "mon_host")
}

func secretValue(ctx context.Context, c kubeclient.Reader, namespace, name, key string) (string, error) {
	var secret corev1.Secret
	if err := c.Get(ctx, kubeclient.ObjectKey{Namespace: namespace, Name: name}, &secret); kubeclient.IgnoreNotFound(err) != nil {
		return "", err
	}
	if len(secret.Data[key]) == 0 {
		return "", fmt.Errorf("%w: Rook has not put %s into Secret %s/%s; see `kubectl -n %[3]s get cephclusters,cephclients`", ErrNotReady, key, namespace, name)
	}
	return string(secret.Data[key]), nil
}
