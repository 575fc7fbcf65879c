package v1alpha1

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// How Kubernetes' own objects refer to pools.
const (
	// PoolDriver is the name of the CSI driver.
	PoolDriver = "pool.stowage.dev"
	// PoolParameter names a pool in a StorageClass's parameters and a PersistentVolume's attributes.
	PoolParameter = "pool"
	// PoolLabel names the pool that an object serves.
	PoolLabel = "stowage.dev/pool"
)

// StoragePool is a Gluster volume, out of which PersistentVolumes are made.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=stowage
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Type",type=string,JSONPath=`.spec.type`
// +kubebuilder:printcolumn:name="Health",type=string,JSONPath=`.status.health`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?$')",message="a pool's name has at most 40 lower-case letters, digits and inner hyphens"
// +kubebuilder:validation:XValidation:rule="self.spec.type == oldSelf.spec.type || has(oldSelf.status) && has(oldSelf.status.nextLayout) && self.spec.type == oldSelf.status.nextLayout.type && self.spec.bricks != oldSelf.spec.bricks",message="type cannot change by an edit; `stowage pool expand` raises a pool to Replica3, after which the manifest must say so too",fieldPath=".spec.type"
// +kubebuilder:validation:XValidation:rule="!has(self.spec.bricks) || !has(oldSelf.spec.bricks) || self.spec.bricks == oldSelf.spec.bricks || has(oldSelf.status) && has(oldSelf.status.nextLayout) && self.spec.type == oldSelf.status.nextLayout.type && self.spec.bricks == dyn(oldSelf.status.nextLayout.bricks)",message="bricks cannot be reordered, changed, added or removed by an edit; use `stowage pool replace-brick` or `stowage pool expand`, and then copy the pool's bricks into its manifest",fieldPath=".spec.bricks"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.spec.removedSets) || has(self.spec.removedSets) && oldSelf.spec.removedSets.all(s, s in self.spec.removedSets)",message="a removed set cannot return; copy the pool's removedSets into its manifest",fieldPath=".spec.removedSets"
// +kubebuilder:validation:XValidation:rule="!has(self.spec.removedSets) || self.spec.removedSets.all(s, has(oldSelf.spec.removedSets) && s in oldSelf.spec.removedSets || has(oldSelf.status) && has(oldSelf.status.setStates) && oldSelf.status.setStates.exists(t, t.set == s && t.state != 'Closed'))",message="a set cannot be removed by an edit, because its files would be lost; use `stowage pool remove-set`",fieldPath=".spec.removedSets"
type StoragePool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec StoragePoolSpec `json:"spec"`
	// +optional
	Status StoragePoolStatus `json:"status,omitzero"`
}

// PoolType says how a pool protects its data.
// +kubebuilder:validation:Enum=Replica1;Replica2;Replica3;Arbiter;Disperse;External
// +kubebuilder:validation:MaxLength=16
type PoolType string

// The types of pool.
const (
	// PoolReplica1 keeps one copy.
	PoolReplica1 PoolType = "Replica1"
	// PoolReplica2 keeps two copies. Without a tiebreaker, a set works only while its first brick does.
	PoolReplica2 PoolType = "Replica2"
	// PoolReplica3 keeps three copies.
	PoolReplica3 PoolType = "Replica3"
	// PoolArbiter keeps two copies, and names and metadata on each set's third brick.
	PoolArbiter PoolType = "Arbiter"
	// PoolDisperse spreads erasure-coded fragments over a set.
	PoolDisperse PoolType = "Disperse"
	// PoolExternal is a volume that someone's glusterd runs.
	PoolExternal PoolType = "External"
)

// ReclaimPolicy says what becomes of a deleted volume's data.
// +kubebuilder:validation:Enum=Delete;Archive;Retain
type ReclaimPolicy string

// The reclaim policies.
const (
	// ReclaimDelete erases the data.
	ReclaimDelete ReclaimPolicy = "Delete"
	// ReclaimArchive sets the data aside until `stowage volume purge-archived`.
	ReclaimArchive ReclaimPolicy = "Archive"
	// ReclaimRetain leaves the data where it is.
	ReclaimRetain ReclaimPolicy = "Retain"
)

// StoragePoolSpec says what a pool is made of.
// ---
// The rule on nodes spells out its indexes, because CEL cannot count before Kubernetes 1.33.
// An External pool that is stored with tolerations or resources may keep them, so that it can still be edited.
//
// +kubebuilder:validation:XValidation:rule="(self.type == 'External') == has(self.external)",message="external is needed by the type External, and allowed for no other"
// +kubebuilder:validation:XValidation:rule="(self.type == 'External') != has(self.bricks)",message="bricks are needed by every type but External, which takes none"
// +kubebuilder:validation:XValidation:rule="(self.type == 'Disperse') == has(self.disperse)",message="disperse is needed by the type Disperse, and allowed for no other"
// +kubebuilder:validation:XValidation:rule="!has(self.tiebreaker) || self.type == 'Replica2'",message="only a Replica2 pool takes a tiebreaker"
// +kubebuilder:validation:XValidation:rule="self.type != 'External' || !(self.tls || has(self.volumeID) || has(self.options))",message="an External pool takes no tls, volumeID or options: its glusterd decides those"
// +kubebuilder:validation:XValidation:rule="self.type != 'External' || !has(self.tolerations) || size(self.tolerations) == 0 || oldSelf.hasValue() && has(oldSelf.value().tolerations) && self.tolerations == oldSelf.value().tolerations",optionalOldSelf=true,message="an External pool takes no tolerations: they are for bricks, and its mounts tolerate every taint"
// +kubebuilder:validation:XValidation:rule="self.type != 'External' || !has(self.resources) || !(has(self.resources.limits) || has(self.resources.requests) || has(self.resources.claims)) || oldSelf.hasValue() && has(oldSelf.value().resources) && self.resources == oldSelf.value().resources",optionalOldSelf=true,message="an External pool takes no resources: they are for bricks, and it has none"
// +kubebuilder:validation:XValidation:rule="!has(self.bricks) || self.type != 'Replica2' || size(self.bricks) % 2 == 0",message="Replica2 needs bricks in multiples of 2"
// +kubebuilder:validation:XValidation:rule="!has(self.bricks) || !(self.type in ['Replica3', 'Arbiter']) || size(self.bricks) % 3 == 0",message="Replica3 and Arbiter need bricks in multiples of 3"
// +kubebuilder:validation:XValidation:rule="!has(self.bricks) || !has(self.disperse) || size(self.bricks) % (self.disperse.data + self.disperse.redundancy) == 0",message="Disperse needs bricks in multiples of data + redundancy"
// +kubebuilder:validation:XValidation:rule="!has(self.bricks) || self.allowSharedNodes || self.type == 'Replica1' || [has(self.disperse) ? self.disperse.data + self.disperse.redundancy : self.type == 'Replica2' ? 2 : 3].all(n, [0,1,2,3,4,5,6,7,8,9].all(high, [0,1,2,3,4,5,6,7,8,9].map(low, 10 * high + low).all(i, i >= size(self.bricks) || !has(self.bricks[i].node) || [1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30].all(back, back > i % n || !has(self.bricks[i - back].node) || self.bricks[i - back].node != self.bricks[i].node))))",message="two bricks of one set are on the same node, and would fail together; use other nodes, or set allowSharedNodes"
// +kubebuilder:validation:XValidation:rule="!has(self.bricks) || !has(self.tiebreaker) || self.allowSharedNodes || self.bricks.all(b, !has(b.node) || b.node != self.tiebreaker.node)",message="the tiebreaker is on a brick's node, and would fail with it; use another node, or set allowSharedNodes"
// +kubebuilder:validation:XValidation:rule="has(self.tiebreaker) == has(oldSelf.tiebreaker)",message="a tiebreaker cannot be added or removed"
// +kubebuilder:validation:XValidation:rule="has(self.volumeID) == has(oldSelf.volumeID)",message="volumeID cannot change"
// +kubebuilder:validation:XValidation:rule="has(self.storageClassName) == has(oldSelf.storageClassName)",message="storageClassName cannot change; make another StorageClass that names the pool"
// +kubebuilder:validation:XValidation:rule="!has(self.removedSets) || has(self.bricks) && [size(self.bricks) / (has(self.disperse) ? self.disperse.data + self.disperse.redundancy : self.type == 'Replica1' ? 1 : self.type == 'Replica2' ? 2 : 3)].all(sets, size(self.removedSets) < sets && self.removedSets.all(s, s < sets))",message="removedSets numbers some of the pool's sets, from 0, and never all"
type StoragePoolSpec struct {
	// Type says how the pool protects its data.
	// +required
	Type PoolType `json:"type"`
	// Bricks hold the data. Neighbours form a set, and each file lives on one set.
	// Only a PoolOperation changes them, or the type.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=96
	Bricks []Brick `json:"bricks,omitempty"`
	// RemovedSets numbers the sets that have left the pool, which `stowage pool remove-set` does
	// once one is empty. Their bricks stay listed, because the others are known by position.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=95
	// +kubebuilder:validation:items:Minimum=0
	// +kubebuilder:validation:items:Maximum=95
	RemovedSets []int32 `json:"removedSets,omitempty"`
	// Disperse gives the erasure code of a Disperse pool.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="disperse cannot change; make another pool and copy the data"
	Disperse *Disperse `json:"disperse,omitempty"`
	// Tiebreaker lets a Replica2 set work with either of its bricks. It holds no data.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="the tiebreaker cannot change"
	Tiebreaker *Tiebreaker `json:"tiebreaker,omitempty"`
	// External says where to find the volume of an External pool.
	// +optional
	External *ExternalVolume `json:"external,omitempty"`
	// VolumeID re-creates a pool over its old bricks: give the status.volumeID that
	// it had, with the same name, type and bricks. Nothing is then formatted or stamped.
	// +optional
	// +kubebuilder:validation:MaxLength=36
	// +kubebuilder:validation:Pattern=`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="volumeID cannot change"
	VolumeID string `json:"volumeID,omitempty"`
	// AllowSharedNodes accepts two members of a set on one node, where they fail together.
	// +optional
	// +kubebuilder:default=false
	AllowSharedNodes bool `json:"allowSharedNodes,omitempty"`
	// SingleVolume gives the whole pool to one PersistentVolume.
	// +optional
	// +kubebuilder:default=false
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="singleVolume cannot change"
	SingleVolume bool `json:"singleVolume,omitempty"`
	// ReclaimPolicy says what becomes of a deleted volume's data.
	// +optional
	// +kubebuilder:default=Delete
	ReclaimPolicy ReclaimPolicy `json:"reclaimPolicy,omitempty"`
	// StorageClassName names the pool's StorageClass. The default is "stowage." and the pool's name.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="storageClassName cannot change; make another StorageClass that names the pool"
	StorageClassName string `json:"storageClassName,omitempty"`
	// TLS encrypts the traffic to the bricks, with certificates that Stowage issues and renews.
	// +optional
	// +kubebuilder:default=false
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="tls cannot change, because that would cut off every mount"
	TLS bool `json:"tls,omitempty"`
	// Options tune Gluster, under the names that `gluster volume set` uses. The reference lists them.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Options map[string]string `json:"options,omitempty"`
	// Tolerations let the bricks run on tainted nodes. An External pool takes none.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
	// Resources are those of each brick, together with its heal daemon. An External pool takes none.
	// +optional
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`
	// Suspend stops Stowage from changing the pool's objects. The bricks go on serving.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// Brick is a directory on a node, a whole disk, or a PersistentVolumeClaim.
//
// +kubebuilder:validation:XValidation:rule="[has(self.path), has(self.device), has(self.pvc)].exists_one(given, given)",message="a brick has exactly one of path, device and pvc"
// +kubebuilder:validation:XValidation:rule="has(self.node) != has(self.pvc)",message="a path or a device needs a node, and a pvc takes none"
type Brick struct {
	// Node has the path or the device.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Node string `json:"node,omitempty"`
	// Path is a directory on a file system with extended attributes. The data goes into data/brick below it.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.matches('^(/[^/]+)+/?$') && !self.matches('/[.][.]?(/|$)')",message="a path is absolute, below /, and without . or .."
	Path string `json:"path,omitempty"`
	// Device is a blank disk, by its identity or any of its names. From then on it is found by identity.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Device string `json:"device,omitempty"`
	// PVC is a file-system claim in Stowage's namespace. The data goes into data/brick on it.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	PVC string `json:"pvc,omitempty"`
	// FileSystemUUID is that of a device which came with its brick. Adopting and importing set it.
	// +optional
	// +kubebuilder:validation:MaxLength=36
	FileSystemUUID string `json:"fileSystemUUID,omitempty"`
}

// Location says where the brick keeps its data, as people write it.
func (b Brick) Location() string {
	if b.PVC != "" {
		return "pvc " + b.PVC
	}
	return b.Node + ":" + b.Path + b.Device
}

// Disperse is an erasure code.
//
// +kubebuilder:validation:XValidation:rule="self.data > self.redundancy",message="data must be greater than redundancy"
// +kubebuilder:validation:XValidation:rule="self.data % 2 == 0",message="data must be even; 2, 4, 8 and 16 write fastest"
type Disperse struct {
	// Data is the number of bricks in a set that must work.
	// +required
	// +kubebuilder:validation:Minimum=2
	// +kubebuilder:validation:Maximum=16
	Data int32 `json:"data"`
	// Redundancy is the number of bricks in a set that may fail.
	// +required
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=15
	Redundancy int32 `json:"redundancy"`
}

// Tiebreaker is Gluster's thin arbiter, which remembers which brick of each set is behind.
type Tiebreaker struct {
	// Node runs the tiebreaker.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Node string `json:"node"`
	// Path is a directory on that node.
	// +required
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.matches('^(/[^/]+)+/?$') && !self.matches('/[.][.]?(/|$)')",message="a path is absolute, below /, and without . or .."
	Path string `json:"path"`
}

// ExternalVolume is a volume that someone's glusterd runs.
type ExternalVolume struct {
	// Hosts are tried in order for the volume's description.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9]([-.A-Za-z0-9]*[A-Za-z0-9])?$`
	Hosts []string `json:"hosts"`
	// Port is glusterd's.
	// +optional
	// +kubebuilder:default=24007
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`
	// Volume is the Gluster volume's name.
	// +required
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_][-A-Za-z0-9_]*$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="volume cannot change; make another pool"
	Volume string `json:"volume"`
	// MountOptions are flags of the glusterfs client without their dashes, such as log-level=WARNING.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=256
	// +kubebuilder:validation:items:Pattern=`^[a-z][-a-z0-9]*(=[!-~]+)?$`
	MountOptions []string `json:"mountOptions,omitempty"`
}

// StoragePoolList is a list of StoragePools.
// +kubebuilder:object:root=true
type StoragePoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []StoragePool `json:"items"`
}

// SetSize is the number of bricks in each set.
func (s *StoragePoolSpec) SetSize() int {
	switch {
	case s.Disperse != nil:
		return int(s.Disperse.Data + s.Disperse.Redundancy)
	case s.Type == PoolReplica2:
		return 2
	case s.Type == PoolReplica3, s.Type == PoolArbiter:
		return 3
	default:
		return 1
	}
}

// Sets is the number of sets, which is 0 for an External pool.
func (s *StoragePoolSpec) Sets() int { return len(s.Bricks) / s.SetSize() }

// ClassName is the name of the pool's own StorageClass.
func (p *StoragePool) ClassName() string { return cmp.Or(p.Spec.StorageClassName, "stowage."+p.Name) }

// ClientSecretName names the Secret, in Stowage's namespace, with all that a mount of the pool needs.
func (p *StoragePool) ClientSecretName() string { return "pool-" + p.Name + "-client" }

// Serving tells whether the pool could be read and written at the last look.
func (p *StoragePool) Serving() bool {
	return p.Status.Health == PoolHealthy || p.Status.Health == PoolDegraded
}
