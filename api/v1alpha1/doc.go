// Package v1alpha1 holds Stowage's resources. All of them are cluster-scoped,
// because disks and cores belong to the cluster rather than to a tenant.
//
// +kubebuilder:object:generate=true
// +groupName=stowage.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "stowage.dev", Version: "v1alpha1"}

// AddToScheme registers every kind of this API.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&StorageNode{}, &StorageNodeList{},
		&DriveGroup{}, &DriveGroupList{},
		&StoragePool{}, &StoragePoolList{},
		&PoolOperation{}, &PoolOperationList{},
		&OSDRemoval{}, &OSDRemovalList{},
		&CoreLayout{}, &CoreLayoutList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// The conditions of every kind that has a controller. Reconciling and Stalled
// are present only while true, as kstatus and GitOps tools expect.
const (
	// ConditionReady is true when the spec has been carried out.
	ConditionReady = "Ready"
	// ConditionReconciling is true while work goes on by itself.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is true when nothing moves until a person acts.
	ConditionStalled = "Stalled"
)
