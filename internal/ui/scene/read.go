package scene

import (
	"context"
	"errors"
	"net"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/daemon"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/osd"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/overview"
)

// Source is a cluster to read scenes from.
type Source struct {
	Config  *rest.Config
	Client  client.Reader
	Cluster rook.Selector
	// RookNamespace is that of Rook's operator, or empty to look in all.
	RookNamespace string
	Commands      Commands
}

// The subjects of a reading, as the page names them when one is missing.
const (
	ofHosts      = "hosts"
	ofDisks      = "disks"
	ofCeph       = "Ceph"
	ofServices   = "services"
	ofRemovals   = "OSD removals"
	ofPools      = "pools"
	ofOperations = "pool operations"
	ofCores      = "core layouts"
	ofStowage    = "Stowage's pods"
)

// reading is what the cluster said.
type reading struct {
	// report has the totals of `stowage status`, and findings what it noted of each subject.
	report   *overview.Report
	findings map[string][]overview.Finding
	// unread has the reason for each subject that could not be read.
	unread map[string]error

	cluster    *rook.Cluster
	hosts      []inventory.Host
	devices    []inventory.HostDevices
	nodes      []v1alpha1.StorageNode
	services   []overview.Service
	daemons    []daemon.Daemon
	removals   []*v1alpha1.OSDRemoval
	pools      []v1alpha1.StoragePool
	operations []v1alpha1.PoolOperation
	layouts    []v1alpha1.CoreLayout
}

// reader takes one reading.
type reader struct {
	Source
	*reading
}

// subjects are read in this order, since some build on those before.
var subjects = []struct {
	name string
	read func(reader, context.Context) error
}{
	{ofHosts, reader.readHosts},
	{ofCeph, reader.readCeph},
	{ofServices, reader.readServices},
	{ofDisks, reader.readDisks},
	{ofRemovals, reader.readRemovals},
	{ofPools, reader.readPools},
	{ofOperations, reader.readOperations},
	{ofCores, reader.readLayouts},
	{ofStowage, func(r reader, ctx context.Context) error { return r.report.AddStowage(ctx, r.Client) }},
}

// Read looks at the cluster. It fails only if the API server is lost: whatever else cannot be read is a gap in the scene.
func (s Source) Read(ctx context.Context) (*Scene, error) {
	s.Client = &listOnce{Reader: s.Client}
	r := reader{s, &reading{report: overview.NewReport(), findings: map[string][]overview.Finding{}, unread: map[string]error{}}}
	for _, subject := range subjects {
		switch err := subject.read(r, ctx); {
		case lost(err):
			return nil, err
		case err != nil && !meta.IsNoMatchError(err):
			r.unread[subject.name] = err
		}
		r.findings[subject.name], r.report.Attention = r.report.Attention, nil
	}
	return compose(r.reading, s.Commands, time.Now()), nil
}

// lost tells a failure of the API server, or of the way there, from that of one subject.
func lost(err error) bool {
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, context.Canceled) || apierrors.IsUnauthorized(err) || apierrors.IsServiceUnavailable(err) ||
		apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err) || apierrors.IsTooManyRequests(err)
}

func (r reader) readHosts(ctx context.Context) (err error) {
	if r.hosts, err = inventory.Hosts(ctx, r.Client, ""); err == nil {
		r.report.AddHosts(r.hosts)
	}
	return err
}

func (r reader) readCeph(ctx context.Context) error {
	cluster, err := rook.FindCluster(ctx, r.Client, r.Cluster)
	if rook.Absent(err) && r.Cluster == (rook.Selector{}) {
		return nil
	}
	if err != nil {
		return err
	}
	r.cluster = &cluster
	return r.report.AddHealth(cluster)
}

func (r reader) readServices(ctx context.Context) error {
	if r.cluster == nil {
		return nil
	}
	lister, err := daemon.NewLister(r.Config, r.Client, *r.cluster)
	if err != nil {
		return err
	}
	r.services, r.daemons, err = overview.Services(ctx, r.Client, lister, *r.cluster, overview.Filter{})
	return err
}

func (r reader) readDisks(ctx context.Context) (err error) {
	var nodes v1alpha1.StorageNodeList
	if err := r.Client.List(ctx, &nodes); err != nil && !inventory.OutOfSight(err) {
		return err
	}
	r.nodes = nodes.Items
	if r.unread[ofHosts] != nil {
		r.hosts = namedHosts(r.nodes, r.daemons)
	}
	r.devices, _, err = inventory.Devices(ctx, r.Client, r.hosts, r.RookNamespace) // each host says where its disks come from
	r.report.AddDisks(r.devices)
	return err
}

// namedHosts stands in for the Nodes, for a user who may not list them.
func namedHosts(nodes []v1alpha1.StorageNode, daemons []daemon.Daemon) (hosts []inventory.Host) {
	seen := map[string]bool{"": true}
	add := func(name string) {
		if !seen[name] {
			seen[name], hosts = true, append(hosts, inventory.Host{Hostname: name})
		}
	}
	for i := range nodes {
		add(nodes[i].Name)
	}
	for i := range daemons {
		add(daemons[i].Hostname)
	}
	return hosts
}

func (r reader) readRemovals(ctx context.Context) (err error) {
	if r.cluster != nil {
		r.removals, err = osd.List(ctx, r.Client, r.cluster.GetNamespace())
	}
	return err
}

func (r reader) readPools(ctx context.Context) error {
	var pools v1alpha1.StoragePoolList
	if err := r.Client.List(ctx, &pools); err != nil {
		return err
	}
	r.pools = pools.Items
	return r.report.AddPools(ctx, r.Client)
}

func (r reader) readOperations(ctx context.Context) error {
	var operations v1alpha1.PoolOperationList
	err := r.Client.List(ctx, &operations)
	r.operations = operations.Items
	return err
}

func (r reader) readLayouts(ctx context.Context) error {
	var layouts v1alpha1.CoreLayoutList
	if err := r.Client.List(ctx, &layouts); err != nil {
		return err
	}
	r.layouts = layouts.Items
	return r.report.AddLayouts(ctx, r.Client)
}
