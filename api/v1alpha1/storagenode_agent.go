package v1alpha1

// Presence says whether a node has something.
// +kubebuilder:validation:Enum=Present;Absent
type Presence string

// The two answers. An empty Presence is an agent that could not tell.
const (
	Present Presence = "Present"
	Absent  Presence = "Absent"
)

// AgentStatus is the agent's release, and what it finds of the things that pools and cores need on a node.
type AgentStatus struct {
	// Version is the release of the agent that last wrote.
	// +required
	// +kubebuilder:validation:MaxLength=128
	Version string `json:"version"`
	// FUSE is /dev/fuse, through which pools are mounted.
	// +optional
	FUSE Presence `json:"fuse,omitempty"`
	// NRI is the container runtime's socket, through which cores are assigned.
	// +optional
	NRI Presence `json:"nri,omitempty"`
	// KubeletDir is Present if the folder that the settings name is a kubelet's.
	// +optional
	KubeletDir Presence `json:"kubeletDir,omitempty"`
}
