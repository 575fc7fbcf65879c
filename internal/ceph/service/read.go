package service

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
)

const (
	externalCluster field = "spec.external.enable"
	externalGateway field = "spec.gateway.externalRgwEndpoints"
)

// Service is one of Rook's objects, or a part of the CephCluster, seen as a Ceph service.
type Service struct {
	// Spec is what `ls --export` prints. Applying it changes nothing.
	Spec   spec.Service
	Object *unstructured.Unstructured
	// Wanted is the number of daemons that Rook should run.
	Wanted int
	// PerHost marks crash, ceph-exporter and osd, whose object gives no number. Their Wanted is 0.
	PerHost bool
	// Off says that the CephCluster has switched the service off. Pods of it may linger.
	Off   bool
	Ports []int

	kind kind
}

// List reads the services of a cluster, sorted by name. Drive groups are not among them.
func List(ctx context.Context, c client.Reader, cluster rook.Cluster) ([]Service, error) {
	r := newReader(ctx, c, cluster)
	var services []Service
	for _, k := range kinds {
		objects := []*unstructured.Unstructured{cluster.Unstructured}
		if !k.inCluster() {
			var err error
			if objects, err = k.objects(ctx, c, cluster); err != nil && !meta.IsNoMatchError(err) {
				return nil, err
			}
		}
		for _, object := range objects {
			if isExternal(object) {
				continue
			}
			service, err := r.read(k, object)
			if err != nil {
				return nil, err
			}
			services = append(services, service)
			if !k.hasID() {
				break // further mirrors would share the first one's Deployment
			}
		}
	}
	slices.SortFunc(services, func(a, b Service) int { return cmp.Compare(a.Spec.Name(), b.Spec.Name()) })
	return services, nil
}

// isExternal tells whether an object only points to daemons that run elsewhere.
func isExternal(object *unstructured.Unstructured) bool {
	endpoints, _ := externalGateway.get(object).([]any)
	return externalCluster.isTrue(object) || len(endpoints) > 0
}

// reader fetches what few services need only when one does.
type reader struct {
	site          func() (site, error)
	alwaysStandby func() (bool, error)
	zone          func(name string) (zone, error)
}

func newReader(ctx context.Context, c client.Reader, cluster rook.Cluster) reader {
	return reader{
		site: sync.OnceValues(func() (site, error) {
			s, err := readSite(ctx, c, cluster, "")
			if apierrors.IsForbidden(err) {
				// Without the Nodes, hosts go by their hostname label.
				return newSite(nil, corev1.LabelHostname), nil
			}
			return s, err
		}),
		// Before v1.19, Rook runs a standby for each rank even without activeStandby.
		alwaysStandby: sync.OnceValues(func() (bool, error) {
			versions, err := deploymentLabels(ctx, c, cluster, "rook-ceph-mds", rook.VersionLabel)
			return slices.ContainsFunc(versions.UnsortedList(), func(v string) bool { return strings.HasPrefix(v, "v1.18.") }), err
		}),
		zone: func(name string) (zone, error) { return readZone(ctx, c, cluster.GetNamespace(), name) },
	}
}

func (r reader) read(k kind, object *unstructured.Unstructured) (s Service, err error) {
	s = Service{Spec: spec.Service{Type: k.typ, ID: k.idOf(object)}, Object: object, kind: k}
	if k.placement == "" {
		s.PerHost = true
		if s.Spec.Unmanaged = k.typ == spec.TypeOSD; !s.Spec.Unmanaged {
			s.Spec.Placement.HostPattern.Pattern = "*"
			s.Off = k.off.isTrue(object)
		}
		return s, nil
	}
	if s.Spec.Placement, err = k.placementOf(object, r.site); err != nil {
		return Service{}, err
	}
	s.Wanted = s.Spec.Placement.Count
	s.Spec.Unmanaged = !k.inCluster() && isPaused(object)
	s.Spec.Config = k.configOf(object)
	switch k.typ {
	case spec.TypeMDS:
		doubled := activeStandby.isTrue(object)
		if !doubled {
			doubled, err = r.alwaysStandby()
		}
		if doubled {
			s.Wanted *= 2
		}
	case spec.TypeRGW:
		var z zone
		z, err = r.zone(zoneName.text(object))
		s.Spec.RGW, s.Ports = gatewayOf(object, z), gatewayPorts(object)
	case spec.TypeNFS:
		s.Spec.NFS.Port = int32(nfsPort.number(object))
		s.Ports = []int{cmp.Or(nfsPort.number(object), usualNFSPort)}
	}
	return s, err
}

func (k kind) countOf(object *unstructured.Unstructured) int {
	return cmp.Or(k.count.number(object), k.implied)
}

// placementOf says as much of an object's count and affinity as a Ceph placement can.
func (k kind) placementOf(object *unstructured.Unstructured, loadSite func() (site, error)) (spec.Placement, error) {
	placement := spec.Placement{Count: k.countOf(object)}
	own, inherited, err := k.rulesOf(object)
	if err != nil || own.NodeAffinity == nil {
		return placement, err
	}
	s, err := loadSite()
	if err != nil {
		return placement, err
	}
	switch selection := splitAffinity(own.NodeAffinity, inherited.NodeAffinity, s.hostnameLabel).selection; {
	case selection == nil:
	case selection.Operator == corev1.NodeSelectorOpExists:
		placement.Label = strings.TrimPrefix(selection.Key, inventory.LabelPrefix)
	default:
		for _, value := range selection.Values {
			placement.Hosts = append(placement.Hosts, spec.HostPlacement{Hostname: s.hostNamed(value)})
		}
	}
	return placement, nil
}

// status is what Rook reports of any of its objects.
type status struct {
	Phase              string             `json:"phase"`
	Message            string             `json:"message"`
	ObservedGeneration int64              `json:"observedGeneration"`
	Conditions         []metav1.Condition `json:"conditions"`
}

func statusOf(object *unstructured.Unstructured) (s status, err error) {
	err = field("status").decode(object, &s)
	return s, err
}
