package service

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
	"github.com/stowage-dev/stowage/internal/change"
	"github.com/stowage-dev/stowage/internal/kube"
)

// strict makes the server refuse a field that this Rook lacks, where it would drop it.
const strict = client.FieldValidation("Strict")

// Applier makes the steps of one run against one cluster.
type Applier struct {
	client  client.Client
	cluster rook.Cluster
	daemons DaemonLister
	options Options
	site    site
	// live and drafts are the objects of each kind as first read, and as the steps planned so far would leave them.
	live, drafts map[rook.Kind][]*unstructured.Unstructured
}

// NewApplier reads the cluster's hosts. An empty operatorNamespace is found from the cluster.
func NewApplier(ctx context.Context, c client.Client, cluster rook.Cluster, operatorNamespace string, daemons DaemonLister, options Options) (*Applier, error) {
	s, err := readSite(ctx, c, cluster, operatorNamespace)
	if err != nil {
		return nil, err
	}
	return &Applier{
		client: c, cluster: cluster, daemons: daemons, options: options, site: s,
		live: map[rook.Kind][]*unstructured.Unstructured{}, drafts: map[rook.Kind][]*unstructured.Unstructured{},
	}, nil
}

// Check refuses a spec with fields that Rook cannot honour.
func Check(s spec.Service) error {
	if fields := Unsupported(s); len(fields) > 0 {
		return fmt.Errorf("%s: Rook cannot honour %s", s.Name(), strings.Join(fields, "; nor "))
	}
	return nil
}

// Step returns the step for any spec but a drive group.
func (a *Applier) Step(s spec.Service) (change.Step, error) {
	if err := Check(s); err != nil {
		return nil, err
	}
	if s.Type == spec.TypeOSD && !s.IsOSDPlaceholder() {
		return nil, fmt.Errorf("%s is a drive group, which is not kept in Rook's objects", s.Name())
	}
	k, err := kindOf(s.Type)
	if err != nil {
		return nil, err
	}
	return &step{Applier: a, spec: s, kind: k}, nil
}

type step struct {
	*Applier
	spec spec.Service
	kind kind
}

// Plan implements change.Step.
func (s *step) Plan(ctx context.Context) (change.Preview, error) {
	r, err := s.draft(ctx)
	if err != nil {
		return change.Preview{}, fmt.Errorf("%s: %w", s.spec.Name(), err)
	}
	preview := change.Preview{Name: s.spec.Name(), Outcome: r.outcome(), Warnings: r.warnings, Edits: []change.Edit{{After: r.after}}}
	if r.before != nil {
		preview.Edits[0].Before = r.before
	}
	return preview, nil
}

// draft plans on top of the steps before, and has the server check the sum.
func (s *step) draft(ctx context.Context) (result, error) {
	kind := s.kind.rook
	if _, read := s.live[kind]; !read {
		objects, err := s.kind.objects(ctx, s.client, s.cluster)
		if err != nil {
			return result{}, err
		}
		s.live[kind], s.drafts[kind] = objects, slices.Clone(objects)
	}
	r, err := s.decide(ctx, s.drafts[kind])
	if err != nil || r.outcome() == change.Unchanged {
		return r, err
	}
	if err := s.certificate(ctx, r.after, client.DryRunAll); err != nil {
		return result{}, err
	}
	// A race is for Commit to settle.
	if live, _ := s.kind.find(s.live[kind], s.spec.ID); live == nil {
		err = client.IgnoreAlreadyExists(s.client.Create(ctx, r.after.DeepCopy(), client.DryRunAll, strict))
	} else {
		err = client.IgnoreNotFound(s.client.Patch(ctx, r.after.DeepCopy(), client.MergeFrom(live), client.DryRunAll, strict))
	}
	if err != nil {
		return result{}, refused(r.after, err)
	}
	others := slices.DeleteFunc(s.drafts[kind], func(object *unstructured.Unstructured) bool { return object == r.before })
	s.drafts[kind] = slices.Insert(others, 0, r.after)
	return r, nil
}

func refused(object *unstructured.Unstructured, err error) error {
	if strings.Contains(err.Error(), fmt.Sprintf("unknown field %q", nfsPort)) {
		return fmt.Errorf("port: this Rook serves NFS only on port %d; leave it out, or upgrade to Rook v1.20", usualNFSPort)
	}
	return fmt.Errorf("write %s: %w", describe(object), err)
}

// decide reads what else the plan depends on, and plans.
func (s *step) decide(ctx context.Context, objects []*unstructured.Unstructured) (_ result, err error) {
	in := input{Options: s.options, Spec: s.spec, kind: s.kind, namespace: s.cluster.GetNamespace(), objects: objects, site: s.site}
	zone := s.spec.RGW.Zone
	if existing, _ := s.kind.find(objects, s.spec.ID); existing != nil {
		zone = zoneName.text(existing)
	} else if ownsPools(s.spec) {
		if err := s.readStorage(ctx, &in); err != nil {
			return result{}, err
		}
	}
	if in.zone, err = readZone(ctx, s.client, in.namespace, zone); err != nil {
		return result{}, err
	}
	return plan(in)
}

// readStorage adds what new pools depend on.
func (s *step) readStorage(ctx context.Context, in *input) error {
	object, err := s.kind.newObject(in.namespace, s.spec.ID)
	if err != nil {
		return err
	}
	if in.kept, err = keptPools(ctx, s.client, object); err != nil {
		return err
	}
	hosts, err := deploymentLabels(ctx, s.client, s.cluster, rook.OSDApp, "topology-location-host")
	// Before the first OSD, any host may get some.
	if hosts.Len() > 0 {
		in.site.osdHosts = hosts.Len()
	}
	return err
}

// Commit implements change.Step.
func (s *step) Commit(ctx context.Context) (outcome change.Outcome, err error) {
	err = kube.RetryOnConflict(func() error {
		objects, err := s.kind.objects(ctx, s.client, s.cluster)
		if err != nil {
			return err
		}
		r, err := s.decide(ctx, objects)
		if err != nil {
			return err
		}
		outcome = r.outcome()
		return s.write(ctx, r)
	})
	if err != nil {
		return "", fmt.Errorf("%s: %w", s.spec.Name(), err)
	}
	return outcome, nil
}

func (s *step) write(ctx context.Context, r result) error {
	// The Secret comes first, so that Rook never misses it.
	if err := s.certificate(ctx, r.after); err != nil {
		return err
	}
	if r.before != nil {
		if _, err := kube.Patch(ctx, s.client, r.before, r.after, strict); err != nil {
			return refused(r.after, err)
		}
		return nil
	}
	err := s.client.Create(ctx, r.after, strict)
	if apierrors.IsAlreadyExists(err) {
		return apierrors.NewConflict(schema.GroupResource{Resource: r.after.GetKind()}, r.after.GetName(), err)
	}
	if err != nil {
		return refused(r.after, err)
	}
	// Only now is there an owner to name.
	return s.certificate(ctx, r.after)
}

func (s *step) certificate(ctx context.Context, store *unstructured.Unstructured, opts ...client.ApplyOption) error {
	if s.spec.RGW.Certificate.IsZero() {
		return nil
	}
	return storeCertificate(ctx, s.client, store, s.spec.RGW.Certificate, opts...)
}

func (r result) outcome() change.Outcome { return change.OutcomeOf(r.before, r.after) }
