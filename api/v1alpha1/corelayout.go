package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// CoreLayout divides the cores of some nodes into pools.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=stowage
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="a layout's name has at most 63 characters, because it becomes a label of its nodes"
type CoreLayout struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec CoreLayoutSpec `json:"spec"`
	// +optional
	Status CoreLayoutStatus `json:"status,omitzero"`
}

// CoreLayoutSpec says which nodes to divide, and how. The infra pool gets the cores that are left.
//
// +kubebuilder:validation:XValidation:rule="has(self.nodes) != has(self.nodeSelector)",message="give either nodes or nodeSelector; an empty nodeSelector selects every node"
type CoreLayoutSpec struct {
	// Nodes names the nodes.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=5000
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=253
	Nodes []string `json:"nodes,omitempty"`
	// NodeSelector picks the nodes by their labels.
	// +optional
	NodeSelector *metav1.LabelSelector `json:"nodeSelector,omitempty"`
	// Exclusive has cores that one container each can request.
	// +optional
	Exclusive CorePoolSpec `json:"exclusive,omitzero"`
	// Shared has cores for all pods that ask for them by annotation.
	// +optional
	Shared CorePoolSpec `json:"shared,omitzero"`
	// Storage has cores for OSDs and bricks. Without any, those run on infra.
	// +optional
	Storage CorePoolSpec `json:"storage,omitzero"`
	// ExclusiveNonIsolcpus lists the cores of a second exclusive pool, which the
	// kernel does not isolate. They are numbered as by `lscpu -p`: "4,6-7".
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,4}(-[0-9]{1,4})?(,[0-9]{1,4}(-[0-9]{1,4})?)*)?$')",message="exclusiveNonIsolcpus is a list of core ids, such as 4,6-7"
	ExclusiveNonIsolcpus string `json:"exclusiveNonIsolcpus,omitempty"`
	// CoreClasses says whether some cores count as faster than others. The default is NodeLabels.
	// +optional
	CoreClasses CoreClasses `json:"coreClasses,omitempty"`
	// Taint gives the nodes CMK's taint, cmk=true:NoSchedule.
	// +optional
	Taint bool `json:"taint,omitempty"`
	// CMK, if present, lets pods that were written for Intel's CMK run as they are.
	// The exclusive pools then go by CMK's resource names instead of ours.
	// +optional
	CMK *CMKCompatibility `json:"cmk,omitempty"`
}

// CorePoolSpec sizes one pool.
//
// +kubebuilder:validation:XValidation:rule="!has(self.socket) || !has(self.numaNode)",message="give socket or numaNode, not both"
type CorePoolSpec struct {
	// Cores counts physical cores, each with all its threads.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=8192
	Cores int32 `json:"cores,omitempty"`
	// Mode is the order in which cores are taken. The default is packed, and for storage spread.
	// +optional
	Mode CoreMode `json:"mode,omitempty"`
	// Socket keeps the pool within one socket.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Socket *int32 `json:"socket,omitempty"`
	// NUMANode keeps the pool within one NUMA node.
	// +optional
	// +kubebuilder:validation:Minimum=0
	NUMANode *int32 `json:"numaNode,omitempty"`
}

// CoreMode is the order in which a pool takes cores.
// +kubebuilder:validation:Enum=packed;spread
type CoreMode string

// The modes, under CMK's names.
const (
	// CoresPacked fills one socket before the next.
	CoresPacked CoreMode = "packed"
	// CoresSpread takes a core from each socket in turn; the storage pool, from each NUMA node.
	CoresSpread CoreMode = "spread"
)

// CoreClasses says what makes a core fast.
// +kubebuilder:validation:Enum=NodeLabels;None;SST-BF;SST-CP
type CoreClasses string

// The ways to tell fast cores.
const (
	// CoreClassesNodeLabels follows Node Feature Discovery's SST labels, as CMK does.
	CoreClassesNodeLabels CoreClasses = "NodeLabels"
	// CoreClassesNone treats all cores alike.
	CoreClassesNone CoreClasses = "None"
	// CoreClassesSSTBF goes by base frequency.
	CoreClassesSSTBF CoreClasses = "SST-BF"
	// CoreClassesSSTCP goes by energy preference.
	CoreClassesSSTCP CoreClasses = "SST-CP"
)

// CMKCompatibility says where CMK's pods expect things.
type CMKCompatibility struct {
	// InstallDir is the folder in which those pods find `cmk`.
	// +optional
	// +kubebuilder:default=/opt/bin
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule="self.matches('^(/[-_a-zA-Z0-9][-_.a-zA-Z0-9]*)+$')",message="installDir is a clean absolute path, such as /opt/bin"
	InstallDir string `json:"installDir,omitempty"`
}

// CoreLayoutStatus says how far each node has come.
type CoreLayoutStatus struct {
	// Conditions are Ready, Reconciling and Stalled.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Nodes has the nodes that the layout selects or has yet to let go of, sorted by name.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=5000
	Nodes []CoreLayoutNode `json:"nodes,omitempty"`
}

// CoreLayoutNode is the state of a layout on one node. Its StorageNode has the details.
type CoreLayoutNode struct {
	// Name is the node's.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// State is how far the node has come.
	// +required
	State CoreState `json:"state"`
	// Message says what a node that is not InForce waits for.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	Message string `json:"message,omitempty"`
	// Warnings do not keep the layout from working.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Warnings []CoreProblem `json:"warnings,omitempty"`
}

// CoreLayoutList is a list of CoreLayouts.
// +kubebuilder:object:root=true
type CoreLayoutList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []CoreLayout `json:"items"`
}
