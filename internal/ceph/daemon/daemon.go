// Package daemon shows Rook's pods as Ceph daemons.
package daemon

import (
	"cmp"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Status is a daemon's state, with Ceph's numbers.
type Status int

// The states of a daemon.
const (
	Unknown  Status = -2
	Error    Status = -1
	Stopped  Status = 0
	Running  Status = 1
	Starting Status = 2
)

// String is Ceph's word for the state.
func (s Status) String() string {
	switch s {
	case Error:
		return "error"
	case Stopped:
		return "stopped"
	case Running:
		return "running"
	case Starting:
		return "starting"
	default:
		return "unknown"
	}
}

// Daemon is one entry of `ceph orch ps`. The fields from Reason on are Stowage's own.
type Daemon struct {
	Type            string           `json:"daemon_type"`
	ID              string           `json:"daemon_id"`
	Name            string           `json:"daemon_name"`
	Service         string           `json:"service_name"`
	Hostname        string           `json:"hostname,omitempty"`
	Status          Status           `json:"status"`
	StatusDesc      string           `json:"status_desc"`
	IsActive        bool             `json:"is_active"`
	Version         string           `json:"version,omitempty"`
	IP              string           `json:"ip,omitempty"`
	Ports           []int            `json:"ports,omitempty"`
	ContainerID     string           `json:"container_id,omitempty"`
	ImageID         string           `json:"container_image_id,omitempty"`
	ImageName       string           `json:"container_image_name,omitempty"`
	ImageDigests    []string         `json:"container_image_digests,omitempty"`
	MemoryRequest   int64            `json:"memory_request,omitempty"`
	MemoryLimit     int64            `json:"memory_limit,omitempty"`
	OSDSpecAffinity string           `json:"osdspec_affinity,omitempty"`
	RADOSConfig     string           `json:"rados_config_location,omitempty"`
	Created         metav1.MicroTime `json:"created,omitzero"`
	Started         metav1.MicroTime `json:"started,omitzero"`
	LastDeployed    metav1.MicroTime `json:"last_deployed,omitzero"`
	LastConfigured  metav1.MicroTime `json:"last_configured,omitzero"`
	LastRefresh     metav1.MicroTime `json:"last_refresh,omitzero"`

	// Reason says why the daemon is not running.
	Reason string `json:"reason,omitempty"`
	// Restarts counts the restarts of all the pod's containers.
	Restarts int32 `json:"restarts"`
	// Pod and PodUID are empty for a Deployment that has no pod.
	Pod        string    `json:"pod,omitempty"`
	PodUID     types.UID `json:"pod_uid,omitempty"`
	Deployment string    `json:"deployment,omitempty"`
	// CPUs are those that a CoreLayout pins an OSD or a brick to. NUMANode is that
	// of its disk, and NUMALocal says whether the CPUs are all there.
	CPUs      string `json:"cpus,omitempty"`
	NUMANode  *int32 `json:"numa_node,omitempty"`
	NUMALocal *bool  `json:"numa_local,omitempty"`

	// leaving marks a pod that is being deleted, and finished one that will never run again.
	leaving, finished bool
	// pinnedTo is the node selector of a pod that has no node yet.
	pinnedTo map[string]string
}

func (d *Daemon) set(status Status, reason string) {
	d.Status, d.StatusDesc, d.Reason = status, status.String(), reason
}

// Filter chooses daemons. An empty field matches any.
type Filter struct {
	Host, Service, Type, ID string
}

// Matches tells whether the filter chooses a daemon.
func (f Filter) Matches(d *Daemon) bool {
	is := func(want, have string) bool { return want == "" || want == have }
	return is(f.Host, d.Hostname) && is(f.Service, d.Service) && is(f.Type, d.Type) && is(f.ID, d.ID)
}

// ByName orders daemons by type and id, with osd.2 before osd.10.
func ByName(a, b Daemon) int {
	if a.Type == TypeOSD && b.Type == TypeOSD {
		first, _ := strconv.Atoi(a.ID)
		second, _ := strconv.Atoi(b.ID)
		return cmp.Or(cmp.Compare(first, second), cmp.Compare(a.ID, b.ID))
	}
	return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.ID, b.ID))
}

// current leaves one entry for each name. A deleted or evicted pod lingers beside its replacement.
func current(daemons []Daemon) []Daemon {
	replaced := map[string]bool{}
	for i := range daemons {
		if d := &daemons[i]; !d.finished && d.Deployment != "" {
			replaced[d.Deployment] = true
		}
	}
	daemons = slices.DeleteFunc(daemons, func(d Daemon) bool { return d.finished && replaced[d.Deployment] })
	slices.SortFunc(daemons, func(a, b Daemon) int {
		return cmp.Or(ByName(a, b), cmp.Compare(a.staleness(), b.staleness()), b.Created.Compare(a.Created.Time), cmp.Compare(a.Pod, b.Pod))
	})
	return slices.CompactFunc(daemons, func(a, b Daemon) bool { return a.Name == b.Name })
}

func (d *Daemon) staleness() int {
	switch {
	case d.Pod == "":
		return 3
	case d.finished:
		return 2
	case d.leaving:
		return 1
	default:
		return 0
	}
}
