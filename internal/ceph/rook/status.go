package rook

import (
	"cmp"
	"strings"
	"time"
)

// StaleHealth is several of Rook's checks, which are a minute apart unless the CephCluster says otherwise.
const StaleHealth = 10 * time.Minute

// ClusterStatus is a view of a CephCluster's status.
type ClusterStatus struct {
	Phase   string `json:"phase"`
	Message string `json:"message"`
	// ObservedGeneration is that of the last spec that Rook carried out to the end.
	ObservedGeneration int64 `json:"observedGeneration"`
	// Version is empty until Rook has run the cluster's image.
	Version struct {
		Image   string `json:"image"`
		Version string `json:"version"`
	} `json:"version"`
	Ceph CephStatus `json:"ceph"`
}

// CephStatus is what Rook last heard from the monitors.
type CephStatus struct {
	Health string `json:"health"`
	// LastChecked is in RFC 3339, and empty until the first check.
	LastChecked string `json:"lastChecked"`
	// Details has the health checks that fail, by their codes.
	Details  map[string]HealthCheck `json:"details"`
	Capacity struct {
		Total     int64 `json:"bytesTotal"`
		Used      int64 `json:"bytesUsed"`
		Available int64 `json:"bytesAvailable"`
	} `json:"capacity"`
	Versions struct {
		// Overall counts the daemons of each version.
		Overall map[string]int `json:"overall"`
	} `json:"versions"`
}

// HealthCheck is one of Ceph's checks that fails.
type HealthCheck struct {
	Message  string `json:"message"`
	Severity string `json:"severity"`
}

// Severe tells an error from a warning.
func (c HealthCheck) Severe() bool { return c.Severity == "HEALTH_ERR" }

// Status reads the cluster's status.
func (c Cluster) Status() (ClusterStatus, error) {
	var view struct {
		Status ClusterStatus `json:"status"`
	}
	err := Decode(c.Unstructured, &view)
	return view.Status, err
}

// NotReady says what Rook is still doing with the cluster, or nothing once it is done.
func (s *ClusterStatus) NotReady() string {
	if s.Phase == "Ready" || s.Phase == "Connected" {
		return ""
	}
	return strings.TrimSuffix(cmp.Or(s.Phase, "Rook has not started on it")+": "+s.Message, ": ")
}
