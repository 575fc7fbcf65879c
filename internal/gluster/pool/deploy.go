package pool

import (
	"context"
	"fmt"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/credentials"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

// deploy makes what the bricks need in order to run.
func (p *pass) deploy(ctx context.Context) error {
	for _, step := range []func(context.Context) error{p.admit, p.keepCredentials, p.keepServices, p.keepBricks} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) keepCredentials(ctx context.Context) error {
	want := p.objects.secret(p.objects.credentialsName(), credentials.Set{})
	var have corev1.Secret
	if err := p.Live.Get(ctx, client.ObjectKeyFromObject(want), &have); client.IgnoreNotFound(err) != nil {
		return err
	}
	maps.Copy(want.Data, have.Data)
	p.credentials = want.Data
	if err := p.credentials.Complete(p.pool.Spec.TLS, p.Now()); err != nil {
		return fmt.Errorf("secret %s: %w", want.Name, err)
	}
	if expiry, ok := p.credentials.Expiry(); ok {
		p.pool.Status.CertificatesExpireAt = new(metav1.NewTime(expiry))
	}
	return ensureSecret(ctx, p.Live, want)
}

func (p *pass) keepServices(ctx context.Context) error {
	for _, m := range Members(p.pool) {
		want := p.objects.service(m)
		edit := func(have *corev1.Service) { have.Spec.Selector, have.Spec.Ports = want.Spec.Selector, want.Spec.Ports }
		have, err := ensure(ctx, p.Live, want, edit)
		if apierrors.IsInvalid(err) && want.Spec.ClusterIP != "" {
			// The old address has been given away. Clients learn the new one from their Secret.
			want.Spec.ClusterIP = ""
			have, err = ensure(ctx, p.Live, want, edit)
		}
		if err != nil {
			return err
		}
		m.Status.Address = have.Spec.ClusterIP
	}
	return nil
}

func (p *pass) volume() volfile.Volume {
	volume := Volume(p.pool)
	volume.Password = p.credentials.Password()
	return volume
}

// Volume is what a pool's graphs depend on, but for its password.
func Volume(pool *v1alpha1.StoragePool) volfile.Volume {
	endpoints := map[int]volfile.Endpoint{}
	for _, m := range Members(pool) {
		endpoints[m.Index] = volfile.Endpoint{Address: m.Status.Address, Port: brick.Port}
	}
	return volfile.Volume{Name: pool.Name, ID: pool.Status.VolumeID, Spec: pool.Spec, SetStates: pool.Status.SetStates, Endpoints: endpoints}
}

func (p *pass) keepBricks(ctx context.Context) error {
	volume := p.volume()
	for _, m := range Members(p.pool) {
		if p.unfit[m.Index] != "" {
			continue
		}
		config := brick.NewConfig(volume, m.Index, m.Status.DiskID, p.credentials.OrderKey())
		config.Stamp.Generation, config.Stamp.Revision, config.Joining = m.Status.Generation, p.pool.Status.LayoutRevision, m.Status.Joining
		files, err := config.Files(volume, volfile.SecretDir)
		if err != nil {
			return err
		}
		maps.Copy(files, p.credentials.Files(volfile.BrickCommonName))
		if err := ensureSecret(ctx, p.Live, p.objects.secret(m.Name, files)); err != nil {
			return err
		}
		want, err := p.objects.statefulSet(m)
		if err != nil {
			return err
		}
		if _, err := ensure(ctx, p.Live, want, func(have *appsv1.StatefulSet) {
			have.Spec.Replicas = want.Spec.Replicas
			if have.Spec.Template.Annotations[templateAnnotation] != want.Spec.Template.Annotations[templateAnnotation] {
				have.Spec.Template = want.Spec.Template
			}
		}); err != nil {
			return err
		}
	}
	return nil
}

// replaceStuckPods lets a new toleration or image reach a pod that has not started without it.
func (p *pass) replaceStuckPods(ctx context.Context) error {
	for _, m := range Members(p.pool) {
		pod := p.seen[m.Index].Pod
		if !m.Status.Outdated || pod.Status.Phase != corev1.PodPending || pod.DeletionTimestamp != nil || p.unfit[m.Index] != "" {
			continue
		}
		err := p.Live.Delete(ctx, pod, client.Preconditions{ResourceVersion: &pod.ResourceVersion})
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
