// Package adopt takes a pool over from a running Kadalu, and gives it back.
//
// Each step decides from the cluster as it is, so it may run any number of times. It
// returns what it waits for, or nothing once it is complete.
package adopt

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/kadalu"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/visit"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// The names of Kadalu's own objects.
const (
	ConfigMapName = "kadalu-info"
	operatorName  = "operator"
)

// The key of a pool's record in that ConfigMap. Kadalu reads only the first form.
const (
	liveSuffix  = ".info"
	asideSuffix = ".adopted"
)

// Records reaches the volumes of a pool that serves. csi.Records is the real one.
type Records interface {
	Adopt(ctx context.Context, pool *v1alpha1.StoragePool, claimed []volume.Record) error
	HandBack(ctx context.Context, pool *v1alpha1.StoragePool) error
}

// Adoption is one look at the adoption of one pool.
type Adoption struct {
	// Admission has Stowage's namespace.
	Admission pool.Admission
	// Live must not read from a cache.
	Live    client.Client
	Visitor visit.Visitor
	Records Records

	// Name is the pool's, and Namespace is Kadalu's.
	Name, Namespace string
	// Round is unique to the adoption, and begins the names of its tasks.
	Round string
	// Bricks are what Check has found.
	Bricks []v1alpha1.Brick
	// Pool is nil until it has been made.
	Pool *v1alpha1.StoragePool
	// Progress is told how many volumes of how many are done.
	Progress func(ctx context.Context, done, total int) error
}

func readConfigMap(ctx context.Context, c client.Reader, namespace string) (*corev1.ConfigMap, error) {
	var info corev1.ConfigMap
	err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ConfigMapName}, &info)
	if apierrors.IsNotFound(err) {
		return nil, reconcile.Refusef("the namespace %s has no ConfigMap %s, so Kadalu is not installed there; see --kadalu-namespace", namespace, ConfigMapName)
	}
	return &info, err
}

func poolsIn(info *corev1.ConfigMap, suffix string) (names []string) {
	for _, key := range slices.Sorted(maps.Keys(info.Data)) {
		if name, ok := strings.CutSuffix(key, suffix); ok {
			names = append(names, name)
		}
	}
	return names
}

// Pools names the pools that Kadalu serves.
func Pools(ctx context.Context, c client.Reader, namespace string) ([]string, error) {
	info, err := readConfigMap(ctx, c, namespace)
	if err != nil {
		return nil, err
	}
	return poolsIn(info, liveSuffix), nil
}

// Record reads Kadalu's record of the pool. The one set aside comes first: an
// operator that was started meanwhile writes a new one, with a wrong volume id.
func (a *Adoption) Record(ctx context.Context) (kadalu.Record, error) {
	info, err := readConfigMap(ctx, a.Live, a.Namespace)
	if err != nil {
		return kadalu.Record{}, err
	}
	for _, key := range []string{a.Name + asideSuffix, a.Name + liveSuffix} {
		text, found := info.Data[key]
		if !found {
			continue
		}
		record, err := kadalu.ParseRecord(text)
		if err == nil && record.Name != a.Name {
			err = fmt.Errorf("it is of a pool named %q", record.Name)
		}
		if err != nil {
			return record, reconcile.Refusef("the key %s of ConfigMap %s/%s is damaged: %w", key, a.Namespace, ConfigMapName, err)
		}
		return record, nil
	}
	return kadalu.Record{}, reconcile.Refusef("Kadalu has no pool %q; its pools are [%s]", a.Name, strings.Join(poolsIn(info, liveSuffix), ", "))
}
