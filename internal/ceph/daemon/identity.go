package daemon

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
)

// Ceph's names for the types of daemon that Rook runs.
const (
	TypeMon       = "mon"
	TypeMgr       = "mgr"
	TypeOSD       = "osd"
	TypeMDS       = "mds"
	TypeRGW       = "rgw"
	TypeNFS       = "nfs"
	TypeNVMeoF    = "nvmeof"
	TypeCrash     = "crash"
	TypeExporter  = "ceph-exporter"
	TypeRBDMirror = "rbd-mirror"
	TypeFSMirror  = "cephfs-mirror"
)

// typeOfApp maps the label `app` to a type. Prepare Jobs and the like share every other label with daemons.
var typeOfApp = map[string]string{
	"rook-ceph-mon":            TypeMon,
	"rook-ceph-floating-mon":   TypeMon,
	"rook-ceph-mgr":            TypeMgr,
	rook.OSDApp:                TypeOSD,
	"rook-ceph-mds":            TypeMDS,
	"rook-ceph-rgw":            TypeRGW,
	"rook-ceph-nfs":            TypeNFS,
	"rook-ceph-nvmeof":         TypeNVMeoF,
	"rook-ceph-crashcollector": TypeCrash,
	"rook-ceph-exporter":       TypeExporter,
	"rook-ceph-rbd-mirror":     TypeRBDMirror,
	"rook-ceph-fs-mirror":      TypeFSMirror,
}

// ownerLabels name the label that holds the id of a daemon's service, for the types that have one.
var ownerLabels = map[string]string{
	TypeMDS:    "rook_file_system",
	TypeRGW:    "rook_object_store",
	TypeNFS:    "ceph_nfs",
	TypeNVMeoF: "app.kubernetes.io/part-of",
}

// Types lists every type of daemon, sorted.
func Types() []string { return slices.Compact(slices.Sorted(maps.Values(typeOfApp))) }

// wantedType is the one type that can match, or empty.
func (f Filter) wantedType() string {
	serviceType, _, _ := strings.Cut(f.Service, ".")
	return cmp.Or(f.Type, serviceType)
}

// selector chooses the pods and Deployments of one type of daemon, or of all.
// Only our own constants and a namespace's name go into it.
func selector(namespace, daemonType string) string {
	var apps []string
	for app, appType := range typeOfApp {
		if daemonType == "" || daemonType == appType {
			apps = append(apps, app)
		}
	}
	return "rook_cluster=" + namespace + ",mon_canary!=true,app in (" + strings.Join(apps, ",") + ")"
}

// identify names a daemon from its labels. Replicas of one Deployment share
// them all, so the random end of the pod's name tells those apart.
func identify(labels map[string]string, node, replica string) Daemon {
	d := Daemon{Type: typeOfApp[labels["app"]], ID: labels["ceph_daemon_id"]}
	d.Service = d.Type
	owner := labels[ownerLabels[d.Type]]
	if owner != "" {
		d.Service += "." + owner
	}
	switch d.Type {
	case TypeOSD:
		d.ID = cmp.Or(d.ID, labels[rook.OSDIDLabel])
	case TypeCrash, TypeExporter:
		d.ID = cmp.Or(labels["node_name"], node, replica)
	case TypeRGW, TypeRBDMirror:
		if replica != "" {
			d.ID += "." + replica
		}
	case TypeMgr:
		d.IsActive = labels["mgr_role"] == "active"
	case TypeNFS:
		// Rook ignores spec.rados, and always uses this pool and namespace.
		d.RADOSConfig = "rados://.nfs/" + owner + "/conf-nfs." + owner
	}
	d.Name = d.Type + "." + d.ID
	return d
}
