package overview

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
	"github.com/stowage-dev/stowage/internal/settings"
)

// Report is `stowage status`. A part is nil if the cluster has no such thing, or if Forbidden names it.
type Report struct {
	Ceph      *Ceph         `json:"ceph"`
	Pools     []Pool        `json:"pools,omitempty"`
	Layouts   []Layout      `json:"core_layouts,omitempty"`
	Hosts     *Hosts        `json:"hosts"`
	Disks     *Disks        `json:"disks"`
	Stowage   *Installation `json:"stowage"`
	Removals  []Removal     `json:"osd_removals,omitempty"`
	Attention []Finding     `json:"attention"`
	// Forbidden names the parts that the user may not read.
	Forbidden []string `json:"forbidden,omitempty"`

	denial error
}

// Finding is something that needs a person's attention.
type Finding struct {
	Subject string `json:"subject"`
	Message string `json:"message"`
	// Severe marks a check that Ceph calls an error.
	Severe bool `json:"-"`
}

// Hosts counts the Nodes.
type Hosts struct {
	Total       int `json:"total"`
	Offline     int `json:"offline"`
	Cordoned    int `json:"cordoned"`
	Maintenance int `json:"maintenance"`
}

// Disks counts the disks that have been reported.
type Disks struct {
	Total          int   `json:"total"`
	WithOSDs       int   `json:"with_osds"`
	Available      int   `json:"available"`
	AvailableBytes int64 `json:"available_bytes"`
	// MayBeStale says that some come from Rook's discovery.
	MayBeStale bool `json:"may_be_stale"`
}

// Installation is Stowage's own presence in the cluster.
type Installation struct {
	Namespace string `json:"namespace"`
	Image     string `json:"image"`
}

// NewReport returns an empty report.
func NewReport() *Report { return &Report{Attention: []Finding{}} }

// Note adds something that needs attention.
func (r *Report) Note(subject, message string) {
	r.Attention = append(r.Attention, Finding{Subject: subject, Message: message})
}

// Forgive lets the report go on without a part that the user may not read. Any other error it returns.
func (r *Report) Forgive(part string, err error) error {
	if !apierrors.IsForbidden(err) {
		return err
	}
	r.Forbidden = append(r.Forbidden, part)
	if r.denial == nil {
		r.denial = err
	}
	return nil
}

// Denied is the first refusal, if refusals have left nothing to show.
func (r *Report) Denied() error {
	if r.Ceph != nil || r.Hosts != nil {
		return nil
	}
	return r.denial
}

// AddHosts counts the hosts.
func (r *Report) AddHosts(hosts []inventory.Host) {
	names := map[inventory.HostStatus][]string{}
	for _, host := range hosts {
		names[host.Status] = append(names[host.Status], host.Hostname)
	}
	r.Hosts = &Hosts{
		Total: len(hosts), Offline: len(names[inventory.Offline]),
		Cordoned: len(names[inventory.Cordoned]), Maintenance: len(names[inventory.Maintenance]),
	}
	if r.Hosts.Offline > 0 {
		r.Note(inventory.Some(names[inventory.Offline]), "offline: the Node is not ready")
	}
}

// AddDisks counts the disks, if anything has reported some.
func (r *Report) AddDisks(listed []inventory.HostDevices) {
	var disks Disks
	for _, host := range listed {
		if host.Source != "" {
			r.Disks = &disks
		}
		disks.MayBeStale = disks.MayBeStale || host.Source == inventory.SourceDiscovery
		for i := range host.Devices {
			device := &host.Devices[i]
			disks.Total++
			if slices.ContainsFunc(device.LVs, func(lv spec.LV) bool { return lv.OSDFSID != "" }) {
				disks.WithOSDs++
			}
			if device.Available {
				disks.Available++
				disks.AvailableBytes += int64(device.SysAPI.Size)
			}
		}
	}
}

// AddStowage adds the installation, if there is one, and notes those of its parts that are down.
func (r *Report) AddStowage(ctx context.Context, c client.Reader) error {
	installed, err := settings.Find(ctx, c)
	if errors.Is(err, settings.ErrNotInstalled) {
		return nil
	}
	if err != nil {
		return err
	}
	r.Stowage = &Installation{Namespace: installed.Namespace, Image: installed.Image}
	var deployments appsv1.DeploymentList
	var daemonSets appsv1.DaemonSetList
	for _, list := range []client.ObjectList{&deployments, &daemonSets} {
		if err := c.List(ctx, list, client.InNamespace(installed.Namespace), client.MatchingLabels{"app.kubernetes.io/name": "stowage"}); err != nil {
			return fmt.Errorf("list Stowage's workloads: %w", err)
		}
	}
	note := func(name string, ready, wanted int32) {
		if ready < wanted {
			r.Note(name, fmt.Sprintf("%d of %d pods ready; see `kubectl -n %s get pods`", ready, wanted, installed.Namespace))
		}
	}
	for i := range deployments.Items {
		d := &deployments.Items[i]
		note(d.Name, d.Status.ReadyReplicas, max(*d.Spec.Replicas, 1))
	}
	for i := range daemonSets.Items {
		d := &daemonSets.Items[i]
		note(d.Name, d.Status.NumberReady, d.Status.DesiredNumberScheduled)
	}
	return nil
}
