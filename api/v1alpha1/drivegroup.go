package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DriveGroup is a Ceph drive group that stays in force: new matching disks become OSDs.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=stowage
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type DriveGroup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec DriveGroupSpec `json:"spec"`
	// +optional
	Status DriveGroupStatus `json:"status,omitzero"`
}

// DriveGroupSpec says which disks become OSDs.
type DriveGroupSpec struct {
	// ClusterNamespace is the namespace of the CephCluster.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="clusterNamespace cannot change; make another DriveGroup"
	ClusterNamespace string `json:"clusterNamespace"`
}

// DriveGroupStatus is how far the group has come.
type DriveGroupStatus struct {
	// Conditions are Ready, Reconciling and Stalled.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// DriveGroupList is a list of DriveGroups.
// +kubebuilder:object:root=true
type DriveGroupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DriveGroup `json:"items"`
}
