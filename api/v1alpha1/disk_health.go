package v1alpha1

// DiskHealthState sums up what a disk says of itself.
// +kubebuilder:validation:Enum=Good;Warn;Fail;Unknown
type DiskHealthState string

// The states, under Ceph's names.
const (
	// DiskGood passes its own check, with no media errors and little wear.
	DiskGood DiskHealthState = "Good"
	// DiskWarn passes its own check, but has media errors or is nearly worn out.
	DiskWarn DiskHealthState = "Warn"
	// DiskFail expects its own failure.
	DiskFail DiskHealthState = "Fail"
	// DiskUnknown was asked, and gave no verdict.
	DiskUnknown DiskHealthState = "Unknown"
)

// DiskHealth is what SMART says of a disk. It has nothing that changes while the disk stays as well as it was.
type DiskHealth struct {
	// State sums it up.
	// +required
	State DiskHealthState `json:"state"`
	// Reasons say why the state is not Good.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=256
	Reasons []string `json:"reasons,omitempty"`
	// WearPercent is how much of its rated writing a solid-state disk has done. It can pass 100.
	// +optional
	WearPercent *int32 `json:"wearPercent,omitempty"`
	// MediaErrors counts bad sectors and uncorrected errors, rounded down to a power of ten.
	// +optional
	MediaErrors int64 `json:"mediaErrors,omitempty"`
}

// Ailing tells whether the disk should be replaced, now or soon. An absent health says nothing.
func (h *DiskHealth) Ailing() bool { return h != nil && (h.State == DiskWarn || h.State == DiskFail) }
