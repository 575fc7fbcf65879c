package osd

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/internal/nodetask"
	"github.com/stowage-dev/stowage/internal/settings"
)

func (p *pass) bootstrapSecret() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
		Namespace: p.Settings.Namespace, Name: p.jobName(jobPrepare), Labels: settings.Labels("node-task"),
		OwnerReferences: []metav1.OwnerReference{*p.owner()},
	}}
}

// makeBootstrapKey puts a fresh key for ceph-volume into the prepare Job's Secret.
// The Ceph user that can make one amounts to admin, and is gone again before the Job starts.
func (p *pass) makeBootstrapKey(ctx context.Context) error {
	namespace := p.spec.ClusterNamespace
	if err := client.Bootstrap.Ensure(ctx, p.Live, namespace); err != nil {
		return err
	}
	ceph, err := p.Connect(ctx, client.Bootstrap, namespace)
	if errors.Is(err, client.ErrNotReady) {
		return wait(pollFast, ReasonWaitOnRook, "waiting for Rook to make the Ceph user of CephClient %s/%s", namespace, client.Bootstrap.Name)
	}
	if err != nil {
		return err
	}
	key, err := ceph.BootstrapKey(ctx)
	if err != nil {
		return err
	}
	monitors, err := client.Monitors(ctx, p.Live, namespace)
	if err != nil {
		return err
	}
	secret := p.bootstrapSecret()
	if err := p.Live.Delete(ctx, secret); kubeclient.IgnoreNotFound(err) != nil {
		return err
	}
	secret.StringData = map[string]string{nodetask.SecretMonitors: monitors, nodetask.SecretBootstrapKey: key}
	if err := p.Live.Create(ctx, secret); err != nil {
		return err
	}
	return client.Bootstrap.Remove(ctx, p.Live, namespace)
}

func (p *pass) dropBootstrapKey(ctx context.Context) error {
	return kubeclient.IgnoreNotFound(p.Live.Delete(ctx, p.bootstrapSecret()))
}
