package osd

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/internal/nodetask"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/settings"
)

func (p *pass) bootstrapSecret() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
		Namespace: p.Settings.Namespace, Name: p.jobName(jobPrepare), Labels: settings.Labels("node-task"),
		OwnerReferences: []metav1.OwnerReference{*p.owner()},
	}}
}

// makeBootstrapKey has Rook make the user that may add OSDs, and puts its key into the prepare Job's Secret.
func (p *pass) makeBootstrapKey(ctx context.Context) error {
	namespace := p.spec.ClusterNamespace
	key, err := p.workingBootstrapKey(ctx)
	if errors.Is(err, client.ErrNotReady) {
		return wait(pollFast, ReasonWaitOnRook, "waiting for Rook to make the Ceph user of CephClient %s/%s", namespace, client.Bootstrap.Name)
	}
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
	return p.Live.Create(ctx, secret)
}

// workingBootstrapKey tries the key, since the Secret of an earlier such user may not have been collected yet.
func (p *pass) workingBootstrapKey(ctx context.Context) (string, error) {
	namespace := p.spec.ClusterNamespace
	if err := client.Bootstrap.Ensure(ctx, p.Live, namespace); err != nil {
		return "", err
	}
	key, err := client.Bootstrap.Key(ctx, p.Live, namespace)
	if err != nil {
		return "", err
	}
	ceph, err := p.Connect(ctx, client.Bootstrap, namespace)
	if err != nil {
		return "", err
	}
	_, err = ceph.OSDMap(ctx)
	return key, err
}

// dropBootstrapKey deletes the Secret and, unless another replacement is using it, the user.
func (p *pass) dropBootstrapKey(ctx context.Context) error {
	if err := p.Live.Delete(ctx, p.bootstrapSecret()); kubeclient.IgnoreNotFound(err) != nil || p.cluster.Unstructured == nil {
		return kubeclient.IgnoreNotFound(err)
	}
	others, err := p.others(ctx)
	if err != nil || slices.ContainsFunc(others, func(r *v1alpha1.OSDRemoval) bool {
		outcome, _ := reconcile.Read(r.Status.Conditions, r.Generation)
		return unprepared(r) && outcome.Condition != v1alpha1.ConditionStalled
	}) {
		return err
	}
	return client.Bootstrap.Remove(ctx, p.Live, p.spec.ClusterNamespace)
}
