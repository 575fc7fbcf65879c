package overview

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/daemon"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
)

// Ceph is a CephCluster's state, as Rook last recorded it.
type Ceph struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	FSID      string `json:"fsid,omitempty"`
	Version   string `json:"version,omitempty"`
	Phase     string `json:"phase,omitempty"`
	// Health is Ceph's word, and empty until Rook has reached the monitors.
	Health      string         `json:"health,omitempty"`
	LastChecked metav1.Time    `json:"last_checked,omitzero"`
	Capacity    Capacity       `json:"capacity,omitzero"`
	Services    []ServiceCount `json:"services"`
}

// Capacity is raw space, before replication.
type Capacity struct {
	Total     int64 `json:"total_bytes"`
	Used      int64 `json:"used_bytes"`
	Available int64 `json:"available_bytes"`
}

// ServiceCount is a service's daemons, running against wanted.
type ServiceCount struct {
	Name    string `json:"service_name"`
	Running int    `json:"running"`
	Size    int    `json:"size"`
}

// AddCeph adds a cluster's health, capacity and services.
func (r *Report) AddCeph(ctx context.Context, c client.Reader, lister *daemon.Lister, cluster rook.Cluster) error {
	if err := r.AddHealth(cluster); err != nil {
		return err
	}
	services, daemons, err := Services(ctx, c, lister, cluster, Filter{})
	if err != nil {
		return r.Forgive("services", err)
	}
	for i := range services {
		s := &services[i]
		r.Ceph.Services = append(r.Ceph.Services, ServiceCount{s.Name, s.Status.Running, s.Status.Size})
		if !r.addDaemons(s.Name, daemons) && s.Status.Reason != "" {
			r.Note(s.Name, s.Status.Reason)
		}
	}
	return nil
}

// AddHealth adds what the CephCluster itself says, and notes Ceph's health checks.
func (r *Report) AddHealth(cluster rook.Cluster) error {
	status, err := cluster.Status()
	if err != nil {
		return err
	}
	checked, _ := time.Parse(time.RFC3339, status.Ceph.LastChecked) // zero until the first check
	r.Ceph = &Ceph{
		Namespace: cluster.GetNamespace(), Name: cluster.GetName(), FSID: cluster.FSID(),
		Version: daemon.Release(status.Version.Version), Phase: status.Phase,
		Health: status.Ceph.Health, LastChecked: metav1.NewTime(checked),
		Capacity: Capacity(status.Ceph.Capacity), Services: []ServiceCount{},
	}
	if why := status.NotReady(); why != "" {
		r.Note(cluster.String(), why)
	}
	if !checked.IsZero() && time.Since(checked) > rook.StaleHealth {
		r.Note(cluster.String(), "its health was last checked at "+status.Ceph.LastChecked+"; is Rook's operator running?")
	}
	details := status.Ceph.Details
	// HEALTH_ERR sorts before HEALTH_WARN.
	for _, check := range slices.SortedFunc(maps.Keys(details), func(a, b string) int {
		return cmp.Or(cmp.Compare(details[a].Severity, details[b].Severity), cmp.Compare(a, b))
	}) {
		r.Attention = append(r.Attention, Finding{check, details[check].Message, details[check].Severe()})
	}
	return nil
}

// addDaemons notes the daemons of a service that are not running, once for all that share a reason.
func (r *Report) addDaemons(service string, daemons []daemon.Daemon) (found bool) {
	var reasons []string
	names := map[string][]string{}
	for i := range daemons {
		if d := &daemons[i]; d.Service == service && d.Status != daemon.Running {
			reason := fmt.Sprintf("%s: %s", d.Status, d.Reason)
			if names[reason] == nil {
				reasons = append(reasons, reason)
			}
			names[reason] = append(names[reason], d.Name)
		}
	}
	for _, reason := range reasons {
		r.Note(inventory.Some(names[reason]), reason)
	}
	return len(reasons) > 0
}
