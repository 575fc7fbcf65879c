//go:build e2e

package e2e

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/lab"
	"github.com/stowage-dev/stowage/test/rig"
)

// These types spell out the JSON that users' scripts rely on, apart from the program's own.

type device struct {
	Path      string   `json:"path"`
	Available bool     `json:"available"`
	Rejected  []string `json:"rejected_reasons"`
	OSDs      []int    `json:"osd_ids"`
	Claim     *struct {
		Name string `json:"name"`
	} `json:"claim"`
}

type daemon struct {
	Name     string `json:"daemon_name"`
	Service  string `json:"service_name"`
	Hostname string `json:"hostname"`
	Status   string `json:"status_desc"`
	Version  string `json:"version"`
	Pod      string `json:"pod"`
}

type service struct {
	Name   string `json:"service_name"`
	Status struct {
		Size    int `json:"size"`
		Running int `json:"running"`
	} `json:"status"`
}

func (u user) devices(node string, flags ...string) []device {
	u.Helper()
	hosts := list[struct{ Devices []device }](u, append([]string{"device", "ls", node}, flags...)...)
	u.equal(1, len(hosts))
	return hosts[0].Devices
}

// device returns what `device ls` says of a disk, or nil.
func (u user) device(disk lab.Disk, flags ...string) *device {
	u.Helper()
	devices := u.devices(disk.Node, flags...)
	if at := slices.IndexFunc(devices, func(d device) bool { return d.Path == disk.Path }); at >= 0 {
		return &devices[at]
	}
	return nil
}

func (u user) awaitDevice(disk lab.Disk, what string, ok func(*device) bool) (last *device) {
	u.Helper()
	u.eventually(disk.Path+" "+what, func() error {
		if last = u.device(disk); !ok(last) {
			return fmt.Errorf("it is %+v", last)
		}
		return nil
	})
	return last
}

// awaitOSD waits until Ceph has an OSD up on the disk, and returns its id.
func (u user) awaitOSD(disk lab.Disk) int {
	u.Helper()
	id := u.awaitDevice(disk, "to hold an OSD", func(d *device) bool { return d != nil && len(d.OSDs) == 1 }).OSDs[0]
	u.eventually(fmt.Sprintf("osd.%d to be up", id), func() error {
		if up := u.upOSDs(); !slices.Contains(up, id) {
			return fmt.Errorf("only %v are", up)
		}
		return nil
	})
	return id
}

func (u user) osds() []rig.OSD {
	u.Helper()
	osds, err := u.rig.OSDs(u.Context())
	u.must(err)
	return osds
}

// upOSDs returns the ids of the OSDs that Ceph calls up.
func (u user) upOSDs() (ids []int) {
	u.Helper()
	for _, osd := range u.osds() {
		if osd.Up == 1 {
			ids = append(ids, osd.ID)
		}
	}
	return ids
}

// services maps the names that `ls` prints to "RUNNING/WANTED".
func (u user) services() map[string]string {
	u.Helper()
	counts := map[string]string{}
	for _, s := range list[service](u, "ls") {
		counts[s.Name] = fmt.Sprintf("%d/%d", s.Status.Running, s.Status.Size)
	}
	return counts
}

// stowagePods returns a component's pods, but for those on their way out.
func (u user) stowagePods(component string) []corev1.Pod {
	u.Helper()
	var pods corev1.PodList
	u.must(u.rig.Client.List(u.Context(), &pods, client.MatchingLabels(settings.Labels(component))))
	return slices.DeleteFunc(pods.Items, func(p corev1.Pod) bool { return p.DeletionTimestamp != nil })
}
