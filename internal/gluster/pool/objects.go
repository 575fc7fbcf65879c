package pool

import (
	"maps"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/kadalu"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/settings"
)

const (
	brickLabel = "stowage.dev/brick"
	setLabel   = "stowage.dev/set"
	// volumeIDAnnotation on the client Secret says that this volume has been offered to clients.
	volumeIDAnnotation = "stowage.dev/volume-id"
)

// BrickLabels are on every brick's pod.
func BrickLabels() labels.Set { return settings.Labels("brick") }

// objects builds what one pool needs. None has an owner reference: a deletion in
// the foreground would have them collected while the pool still has volumes.
type objects struct {
	pool      *v1alpha1.StoragePool
	installed settings.Settings
}

func (o objects) meta(name string) metav1.ObjectMeta {
	all := settings.Labels("pool")
	all[v1alpha1.PoolLabel] = o.pool.Name
	return metav1.ObjectMeta{Namespace: o.installed.Namespace, Name: name, Labels: all}
}

// pods matches the pool's bricks that have these further labels.
func (o objects) pods(with labels.Set) labels.Set {
	all := BrickLabels()
	all[v1alpha1.PoolLabel] = o.pool.Name
	maps.Copy(all, with)
	return all
}

func (o objects) secret(name string, data map[string][]byte) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: o.meta(name), Data: data}
}

func (o objects) budgetName(set string) string { return "pool-" + o.pool.Name + "-set-" + set }

func (o objects) credentialsName() string { return "pool-" + o.pool.Name + "-credentials" }

// CredentialsName names the Secret with a pool's password and keys.
func CredentialsName(pool *v1alpha1.StoragePool) string { return objects{pool: pool}.credentialsName() }

func (o objects) clientSecret(data map[string][]byte) *corev1.Secret {
	secret := o.secret(o.pool.ClientSecretName(), data)
	secret.Annotations = map[string]string{volumeIDAnnotation: o.pool.Status.VolumeID}
	return secret
}

func (o objects) service(m Member) *corev1.Service {
	port := func(name string, number int32) corev1.ServicePort {
		return corev1.ServicePort{Name: name, Protocol: corev1.ProtocolTCP, Port: number, TargetPort: intstr.FromInt32(number)}
	}
	return &corev1.Service{ObjectMeta: o.meta(m.Name), Spec: corev1.ServiceSpec{
		Selector: o.pods(labels.Set{brickLabel: m.ID()}),
		Ports:    []corev1.ServicePort{port("gluster", brick.Port), port("control", brick.ControlPort)},
		// A Service that was deleted gets its address back, so that mounts find it.
		ClusterIP: m.Status.Address,
		// Gluster's own pings decide whether a brick is usable.
		PublishNotReadyAddresses: true,
	}}
}

func (o objects) class() *storagev1.StorageClass {
	meta := o.meta(o.pool.ClassName())
	meta.Namespace = ""
	parameters := map[string]string{v1alpha1.PoolParameter: o.pool.Name}
	maps.Copy(parameters, kadalu.ClassParameters(o.pool))
	return &storagev1.StorageClass{
		ObjectMeta: meta, Provisioner: v1alpha1.PoolDriver,
		Parameters:           parameters,
		AllowVolumeExpansion: new(!o.pool.Spec.SingleVolume),
	}
}

// budgets let one member of a healthy set be evicted, and no working member of any other: it may be the only good copy.
func (o objects) budgets() []*policyv1.PodDisruptionBudget {
	budget := func(name, group string, size int, health v1alpha1.PoolHealth) *policyv1.PodDisruptionBudget {
		if health == v1alpha1.PoolHealthy || o.pool.Status.Health == v1alpha1.PoolCreating {
			size--
		}
		return &policyv1.PodDisruptionBudget{ObjectMeta: o.meta(name), Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:                   &metav1.LabelSelector{MatchLabels: o.pods(labels.Set{setLabel: group})},
			MinAvailable:               new(intstr.FromInt(size)),
			UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
		}}
	}
	var budgets []*policyv1.PodDisruptionBudget
	for index := range o.pool.Spec.Sets() {
		if o.pool.SetState(index) == v1alpha1.SetRemoved {
			continue
		}
		var health v1alpha1.PoolHealth
		if index < len(o.pool.Status.Sets) {
			health = o.pool.Status.Sets[index].Health
		}
		group := strconv.Itoa(index)
		budgets = append(budgets, budget(o.budgetName(group), group, o.pool.Spec.SetSize(), health))
	}
	// The tiebreaker is part of every set, but a pod may have only one budget.
	for _, m := range Members(o.pool) {
		if m.Index == volfile.Tiebreaker {
			budgets = append(budgets, budget(m.Name, m.group(&o.pool.Spec), 1, o.pool.Status.Health))
		}
	}
	return budgets
}
