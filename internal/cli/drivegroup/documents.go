// Package drivegroup is the part of `apply`, `diff`, `rm` and `daemon add` that concerns drive groups.
package drivegroup

import (
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/drivegroup"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
	"github.com/stowage-dev/stowage/internal/change"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/manifest"
	"github.com/stowage-dev/stowage/internal/settings"
)

// Kind is the kind of a drive group as a resource.
const Kind = "DriveGroup"

// Reader makes the steps of one run. Each is planned on top of those before it. The zero value is ready.
type Reader struct {
	sites map[string]*site
}

// site is a cluster, and its world with the groups planned so far.
type site struct {
	client  client.Client
	cluster rook.Cluster
	world   drivegroup.World
	// uninstalled says that Stowage's resources are there, and its operator is not.
	uninstalled bool
}

// site observes the cluster in a namespace, or the one that the flags choose.
func (r *Reader) site(ctx context.Context, env *cmdenv.Env, namespace string) (*site, error) {
	if known := r.sites[namespace]; known != nil {
		return known, nil
	}
	c, err := env.Client()
	if err != nil {
		return nil, err
	}
	selector := env.Selector()
	if namespace != "" {
		if selector.Namespace != "" && selector.Namespace != namespace {
			return nil, fmt.Errorf("clusterNamespace is %s, but the namespace chosen is %s; make them agree", namespace, selector.Namespace)
		}
		selector.Namespace = namespace
	}
	cluster, err := rook.FindCluster(ctx, c, selector)
	if err == nil && selector.Name != "" {
		cluster, err = drivegroup.ClusterIn(ctx, c, cluster.GetNamespace())
	}
	if err != nil {
		return nil, err
	}
	s := r.sites[cluster.GetNamespace()]
	if s == nil {
		s = &site{client: c, cluster: cluster}
		if s.world, err = drivegroup.Observe(ctx, c, cluster, env.RookNamespace()); err != nil {
			return nil, err
		}
		// A user may well write drive groups and not see Stowage's namespace.
		_, err = settings.Find(ctx, c)
		s.uninstalled = errors.Is(err, settings.ErrNotInstalled)
	}
	if r.sites == nil {
		r.sites = map[string]*site{}
	}
	r.sites[namespace], r.sites[cluster.GetNamespace()] = s, s
	return s, nil
}

// Step reads an OSD spec or a DriveGroup.
func (r *Reader) Step(ctx context.Context, env *cmdenv.Env, document manifest.Document) (change.Step, error) {
	if _, kind := document.Kind(); kind == "" {
		service, err := spec.Parse(document.JSON)
		if err != nil {
			return nil, err
		}
		return r.specStep(ctx, env, service)
	}
	group, err := Decode(document)
	if err != nil {
		return nil, err
	}
	return r.step(ctx, env, drivegroup.Request{Group: group})
}

func (r *Reader) specStep(ctx context.Context, env *cmdenv.Env, service spec.Service) (*step, error) {
	group, err := drivegroup.FromService(service, "")
	if err != nil {
		return nil, err
	}
	return r.step(ctx, env, drivegroup.Request{Group: group, FromSpec: true})
}

func (r *Reader) step(ctx context.Context, env *cmdenv.Env, request drivegroup.Request) (*step, error) {
	s, err := r.site(ctx, env, request.Group.Spec.ClusterNamespace)
	if err != nil {
		return nil, err
	}
	request.Group.Spec.ClusterNamespace = s.cluster.GetNamespace()
	return &step{site: s, env: env, request: request}, nil
}

// Decode reads and validates a DriveGroup resource, and keeps only what a user may set.
func Decode(document manifest.Document) (*v1alpha1.DriveGroup, error) {
	if apiVersion, kind := document.Kind(); apiVersion != v1alpha1.GroupVersion.String() || kind != Kind {
		return nil, fmt.Errorf("%s of %q is not a %s of %s", kind, apiVersion, Kind, v1alpha1.GroupVersion)
	}
	var read v1alpha1.DriveGroup
	if err := document.Decode(&read); err != nil {
		return nil, err
	}
	if read.Name == "" {
		return nil, errors.New("the DriveGroup has no metadata.name; give it one")
	}
	group := &v1alpha1.DriveGroup{
		ObjectMeta: metav1.ObjectMeta{Name: read.Name, Labels: read.Labels, Annotations: read.Annotations},
		Spec:       read.Spec,
	}
	return group, drivegroup.Validate(group)
}

// Remove deletes the group of a service name such as "osd.fast", and tells whether there was one. Its OSDs stay.
func Remove(ctx context.Context, env *cmdenv.Env, name string, dryRun bool) (found bool, err error) {
	c, cluster, err := env.Cluster(ctx)
	if err != nil {
		return false, err
	}
	var groups v1alpha1.DriveGroupList
	if err := c.List(ctx, &groups); err != nil {
		return false, err
	}
	group := drivegroup.Find(groups.Items, cluster.GetNamespace(), strings.TrimPrefix(name, spec.TypeOSD+"."))
	if group == nil {
		return false, nil
	}
	if owner, owned := rook.ManagedBy(group); owned {
		env.Warnf("%s: %s owns this DriveGroup and may bring it back; remove it there too", name, owner)
	}
	if dryRun {
		c = client.NewDryRunClient(c)
	}
	return true, client.IgnoreNotFound(c.Delete(ctx, group, client.Preconditions{UID: &group.UID}))
}
