//go:build bench && linux

package scale

import (
	"context"
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/cores/keeper"
	"github.com/stowage-dev/stowage/internal/gluster/csi/provision"
	"github.com/stowage-dev/stowage/internal/gluster/csi/workload"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/rookpods"
)

const (
	volumesEach = 10

	rookNamespace, appNamespace = "rook-ceph", "apps"
	poolName                    = "shared"
)

var home = settings.Default().Namespace

// cluster is an API server that holds what a settled cluster of some hosts would.
type cluster struct {
	*testing.T
	client.WithWatch
	config     *rest.Config
	kubeconfig string
	hosts      int
}

func (c *cluster) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func (c *cluster) fill() {
	system := &corev1.Namespace{ObjectMeta: named("", home)}
	system.Labels = map[string]string{settings.NamespaceLabel: "true"}
	for _, object := range []client.Object{
		system, &corev1.Namespace{ObjectMeta: named("", rookNamespace)}, &corev1.Namespace{ObjectMeta: named("", appNamespace)},
		&corev1.ConfigMap{ObjectMeta: named(home, settings.ConfigMapName), Data: map[string]string{settings.ConfigMapKey: "{}"}},
		driveGroup("bulk", v1alpha1.DeviceSelector{Model: osdModel}), driveGroup("later", v1alpha1.DeviceSelector{Model: "none so far"}), coreLayout(),
	} {
		c.must(c.Create(c.Context(), object))
	}
	c.must(rookpods.Create(c.Context(), c, c.cephCluster()))
	creates, ctx := errgroup.WithContext(c.Context())
	creates.SetLimit(8)
	for host := range c.hosts {
		creates.Go(func() error { return c.addHost(ctx, host) })
	}
	c.must(creates.Wait())
}

func (c *cluster) addHost(ctx context.Context, host int) error {
	name := hostName(host)
	node := rookpods.BusyNode(name)
	node.Labels[v1alpha1.CoreLayoutLabel] = coreLayout().Name
	stored, err := storageNode(host, disksEach)
	if err != nil {
		return err
	}
	plain := []client.Object{node, rookpods.Pod(home, workload.MountHolder, name, name, workload.HolderLabels(poolName))}
	withStatus := []client.Object{stored, prepareJob(name), rookpods.Pod(home, keeper.Component, name, name, settings.Labels(keeper.Component))}
	for i := range osdsEach {
		osd := rookpods.Deployment(rookpods.OSD(rookNamespace, host*osdsEach+i, name))
		osd.Status = appsv1.DeploymentStatus{Replicas: 1, ReadyReplicas: 1}
		withStatus = append(withStatus, osd)
	}
	for i := range volumesEach {
		pv, claim := boundVolume(host*volumesEach + i)
		plain = append(plain, pv, claim)
	}
	for _, object := range plain {
		if err := c.Create(ctx, object); err != nil {
			return err
		}
	}
	for _, object := range withStatus {
		if err := rookpods.Create(ctx, c, object); err != nil {
			return err
		}
	}
	return nil
}

// cephCluster lists every OSD's disk, and tolerates the taint that a Node without a kubelet keeps.
func (c *cluster) cephCluster() *unstructured.Unstructured {
	object := rook.Cluster{Unstructured: rookpods.Cluster(rookNamespace, "ceph")}
	c.must(unstructured.SetNestedSlice(object.Object, []any{map[string]any{"operator": "Exists"}}, "spec", "placement", "all", "tolerations"))
	c.must(object.EditStorage(func(e *rook.StorageEditor) error {
		for host := range c.hosts {
			for slot := range osdsEach {
				c.must(e.AddDevices(rook.Host{Name: hostName(host), Hostname: hostName(host)}, rook.Device{Name: disk(host, slot).StablePath()}))
			}
		}
		return nil
	}))
	return object.Unstructured
}

func driveGroup(name string, data v1alpha1.DeviceSelector) *v1alpha1.DriveGroup {
	group := rookpods.DriveGroup(rookNamespace, name)
	group.Spec.DataDevices = data
	return group
}

// prepareJob has a pod as large as an OSD's, which is more than Rook's has.
func prepareJob(host string) *batchv1.Job {
	job := &batchv1.Job{ObjectMeta: named(rookNamespace, rook.PrepareApp+"-"+host)}
	job.Labels = map[string]string{"app": rook.PrepareApp}
	pod := &job.Spec.Template.Spec
	*pod = rookpods.OSD(rookNamespace, 0, host).Spec
	pod.NodeName, pod.RestartPolicy, pod.InitContainers = "", corev1.RestartPolicyOnFailure, nil
	now := metav1.Now()
	job.Status = batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Succeeded: 1, Conditions: []batchv1.JobCondition{
		{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue}, {Type: batchv1.JobComplete, Status: corev1.ConditionTrue},
	}}
	return job
}

func boundVolume(number int) (*corev1.PersistentVolume, *corev1.PersistentVolumeClaim) {
	name, size := "pvc-"+rookpods.OSDUUID(number), corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: named(appNamespace, fmt.Sprint("data-", number)), Spec: corev1.PersistentVolumeClaimSpec{
		StorageClassName: new(poolName), AccessModes: modes, VolumeName: name, Resources: corev1.VolumeResourceRequirements{Requests: size},
	}}
	claim.Annotations = map[string]string{
		"pv.kubernetes.io/bind-completed": "yes", "pv.kubernetes.io/bound-by-controller": "yes",
		"volume.kubernetes.io/storage-provisioner": v1alpha1.PoolDriver, "volume.beta.kubernetes.io/storage-provisioner": v1alpha1.PoolDriver,
	}
	pv := &corev1.PersistentVolume{ObjectMeta: named("", name), Spec: corev1.PersistentVolumeSpec{
		StorageClassName: poolName, AccessModes: modes, Capacity: size, PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
		ClaimRef: &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: appNamespace, Name: claim.Name, UID: "an-earlier-claim"},
	}}
	provision.PointAt(pv, volume.ID{Pool: poolName, Name: name}, volume.Directory, true)
	return pv, claim
}

// addLongWork adds a pool whose bricks never start and a removal that never reaches Ceph. Both then poll as fast as they ever do.
func (c *cluster) addLongWork() {
	pool := &v1alpha1.StoragePool{ObjectMeta: named("", poolName), Spec: v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica3}}
	for host := range 3 {
		pool.Spec.Bricks = append(pool.Spec.Bricks, v1alpha1.Brick{Node: hostName(host), Path: "/srv/brick"})
	}
	uuid := rookpods.OSDUUID(0)
	removal := &v1alpha1.OSDRemoval{ObjectMeta: named("", v1alpha1.OSDRemovalName(0, uuid)), Spec: v1alpha1.OSDRemovalSpec{
		ClusterNamespace: rookNamespace, OSDUUID: uuid, Action: v1alpha1.ActionReplace,
	}}
	c.must(c.Create(c.Context(), pool))
	c.must(c.Create(c.Context(), removal))
	c.await("the pool and the removal to be taken up", func() bool {
		c.get(pool)
		c.get(removal)
		return len(pool.Status.Conditions) > 0 && len(removal.Status.Conditions) > 0
	})
}
