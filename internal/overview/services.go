// Package overview sums a cluster up: its services with their daemons counted, and its state on one screen.
package overview

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/daemon"
	"github.com/stowage-dev/stowage/internal/ceph/drivegroup"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/ceph/service"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
)

// Service is one entry of `ceph orch ls`.
type Service struct {
	spec.Export
	Status ServiceStatus `json:"status"`

	podName string
	// off marks a service that the CephCluster has switched off.
	off bool
}

// ServiceStatus is how a service is doing. Reason is Stowage's own field.
type ServiceStatus struct {
	// Size is the number of daemons wanted.
	Size        int              `json:"size"`
	Running     int              `json:"running"`
	Ports       []int            `json:"ports,omitempty"`
	ImageID     string           `json:"container_image_id,omitempty"`
	ImageName   string           `json:"container_image_name,omitempty"`
	RADOSConfig string           `json:"rados_config_location,omitempty"`
	Created     metav1.MicroTime `json:"created,omitzero"`
	LastRefresh metav1.MicroTime `json:"last_refresh,omitzero"`
	// Reason says why fewer run than are wanted.
	Reason string `json:"reason,omitempty"`
}

// Filter chooses services. An empty field matches any.
type Filter struct {
	Type, Name string
}

func (f Filter) drops(s Service) bool {
	return (f.Type != "" && f.Type != s.Type) || (f.Name != "" && f.Name != s.Name && f.Name != s.podName)
}

func byName(a, b Service) int { return cmp.Compare(a.Name, b.Name) }

// Specs lists the services as they are asked for, and reads no pod.
func Specs(ctx context.Context, c client.Reader, cluster rook.Cluster, filter Filter) ([]spec.Export, error) {
	services, _, err := declared(ctx, c, cluster, filter)
	specs := []spec.Export{}
	for i := range services {
		if !services[i].off {
			specs = append(specs, services[i].Export)
		}
	}
	return specs, err
}

func declared(ctx context.Context, c client.Reader, cluster rook.Cluster, filter Filter) ([]Service, []service.Service, error) {
	rooks, err := service.List(ctx, c, cluster)
	if err != nil {
		return nil, nil, err
	}
	groups, err := inventory.DriveGroups(ctx, c, cluster.GetNamespace())
	if err != nil {
		return nil, nil, err
	}
	services := []Service{}
	for i := range rooks {
		services = append(services, fromRook(&rooks[i]))
	}
	for i := range groups {
		services = append(services, fromDriveGroup(&groups[i]))
	}
	slices.SortStableFunc(services, byName)
	return slices.DeleteFunc(services, filter.drops), rooks, nil
}

func fromRook(s *service.Service) Service {
	status := ServiceStatus{Size: s.Wanted, Ports: s.Ports, Created: metav1.MicroTime(s.Object.GetCreationTimestamp())}
	if s.Object.GetDeletionTimestamp() != nil {
		status.Reason = "being deleted"
	}
	return Service{Export: s.Spec.Export(), Status: status, podName: s.PodName(), off: s.Off}
}

func fromDriveGroup(group *v1alpha1.DriveGroup) Service {
	status := ServiceStatus{Size: int(group.Status.WantedOSDs), Created: metav1.MicroTime(group.CreationTimestamp)}
	if ready := meta.FindStatusCondition(group.Status.Conditions, v1alpha1.ConditionReady); ready != nil && ready.Status != metav1.ConditionTrue {
		status.Reason = ready.Message
	}
	return Service{Export: drivegroup.Service(group).Export(), Status: status}
}

// Services lists the services with their daemons counted, and those daemons.
func Services(ctx context.Context, c client.Reader, lister *daemon.Lister, cluster rook.Cluster, filter Filter) (services []Service, daemons []daemon.Daemon, err error) {
	var rooks []service.Service
	reads, ctx := errgroup.WithContext(ctx)
	reads.Go(func() (err error) { services, rooks, err = declared(ctx, c, cluster, filter); return err })
	reads.Go(func() (err error) {
		daemons, err = lister.List(ctx, widen(daemon.Filter{Type: filter.Type, Service: filter.Name}))
		return err
	})
	if err := reads.Wait(); err != nil {
		return nil, nil, err
	}
	daemons = rename(daemons, rooks, filter.Name)
	return count(services, daemons), daemons, nil
}

// count gives each service its daemons. Daemons that nothing asks for appear as an unmanaged service.
func count(services []Service, daemons []daemon.Daemon) []Service {
	members := map[string][]*daemon.Daemon{}
	for i := range daemons {
		d := &daemons[i]
		if members[d.Service] == nil && !slices.ContainsFunc(services, func(s Service) bool { return s.Name == d.Service }) {
			_, id, _ := strings.Cut(d.Service, ".")
			services = append(services, Service{Export: spec.Export{Type: d.Type, ID: id, Name: d.Service, Unmanaged: true}})
		}
		members[d.Service] = append(members[d.Service], d)
	}
	now := metav1.NowMicro()
	for i := range services {
		s := &services[i]
		s.Status.add(members[s.Name])
		s.Status.LastRefresh = now
		// No count governs these: there is one for each disk or host that Rook has come to.
		if s.Unmanaged || s.Type == spec.TypeOSD || s.Type == spec.TypeCrash || s.Type == spec.TypeExporter {
			s.Status.Size = max(s.Status.Size, len(members[s.Name]))
		}
		if missing := s.Status.Size - len(members[s.Name]); missing > 0 && s.Status.Reason == "" {
			s.Status.Reason = fmt.Sprintf("no pod yet for %d of %d; the log of Rook's operator says why", missing, s.Status.Size)
		}
	}
	slices.SortStableFunc(services, byName)
	return slices.DeleteFunc(services, func(s Service) bool { return s.Status.Size == 0 && (s.off || s.Name == spec.TypeOSD) })
}

func (s *ServiceStatus) add(daemons []*daemon.Daemon) {
	for _, d := range daemons {
		if d.Status == daemon.Running {
			s.Running++
		} else if s.Reason == "" {
			s.Reason = d.Name + ": " + d.Reason
		}
		if len(s.Ports) == 0 {
			s.Ports = d.Ports
		}
		s.RADOSConfig = d.RADOSConfig
		s.ImageID, s.ImageName = agree(s.ImageID, d.ImageID), agree(s.ImageName, d.ImageName)
	}
}

// agree is the value that all daemons share, or Ceph's word for when they differ.
func agree(sofar, next string) string {
	if sofar != "" && next != "" && sofar != next {
		return "mix"
	}
	return cmp.Or(sofar, next)
}
