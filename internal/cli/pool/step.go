package pool

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/change"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/manifest"
)

// Kind is the kind of the documents that Step reads.
const Kind = "StoragePool"

// Step reads a StoragePool for `apply` and `diff`.
func Step(_ context.Context, env *cmdenv.Env, document manifest.Document) (change.Step, error) {
	var want v1alpha1.StoragePool
	if err := document.Decode(&want); err != nil {
		return nil, err
	}
	if want.APIVersion != v1alpha1.GroupVersion.String() {
		return nil, fmt.Errorf("%s of %q is not Stowage's; that has the apiVersion %s", Kind, want.APIVersion, v1alpha1.GroupVersion)
	}
	return newStep(env, want.Name, func(p *v1alpha1.StoragePool) error {
		p.Spec = *want.Spec.DeepCopy()
		p.Labels, p.Annotations = merged(p.Labels, want.Labels), merged(p.Annotations, want.Annotations)
		return nil
	})
}

func merged(have, want map[string]string) map[string]string {
	if have == nil {
		return maps.Clone(want)
	}
	maps.Copy(have, want)
	return have
}

// step makes or changes one pool.
type step struct {
	client client.Client
	name   string
	// edit is given the live pool, or a new one without a UID.
	edit func(*v1alpha1.StoragePool) error
}

func newStep(env *cmdenv.Env, name string, edit func(*v1alpha1.StoragePool) error) (change.Step, error) {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return nil, fmt.Errorf("%q cannot name a pool; use lower-case letters, digits and inner hyphens", name)
	}
	c, err := env.Client()
	return &step{c, name, edit}, err
}

// try has the API server check the change and fill in its defaults. Before is nil for a new pool.
func (s *step) try(ctx context.Context) (before, after *v1alpha1.StoragePool, err error) {
	after = &v1alpha1.StoragePool{ObjectMeta: metav1.ObjectMeta{Name: s.name}}
	if err := s.client.Get(ctx, client.ObjectKeyFromObject(after), after); err == nil {
		before = after.DeepCopy()
	} else if !apierrors.IsNotFound(err) {
		return nil, nil, err
	}
	if after.DeletionTimestamp != nil {
		return nil, nil, fmt.Errorf("pool %s is being deleted (%s); try again once it is gone", s.name, outcome(after).Message)
	}
	if err := s.edit(after); err != nil {
		return nil, nil, err
	}
	if err := volfile.CheckOptions(after.Spec.Options); err != nil {
		return nil, nil, fmt.Errorf("pool %s: %w", s.name, err)
	}
	if before != nil {
		_, err = kube.Patch(ctx, s.client, before, after, client.DryRunAll)
		after.ManagedFields = before.ManagedFields
		return before, after, explain(s.name, err)
	}
	err = s.client.Create(ctx, after, client.DryRunAll)
	after.ObjectMeta = metav1.ObjectMeta{Name: s.name, Labels: after.Labels, Annotations: after.Annotations}
	return nil, after, explain(s.name, err)
}

func outcomeOf(before, after *v1alpha1.StoragePool) change.Outcome {
	switch {
	case before == nil:
		return change.Created
	case equality.Semantic.DeepEqual(before, after):
		return change.Unchanged
	}
	return change.Updated
}

func (s *step) Plan(ctx context.Context) (change.Preview, error) {
	var before, after *v1alpha1.StoragePool
	if err := kube.RetryOnConflict(func() (err error) { before, after, err = s.try(ctx); return err }); err != nil {
		return change.Preview{}, err
	}
	kind := v1alpha1.GroupVersion.WithKind(Kind)
	after.SetGroupVersionKind(kind)
	preview := change.Preview{Name: "pool " + s.name, Edits: []change.Edit{{After: after}}}
	if before != nil {
		before.SetGroupVersionKind(kind)
		preview.Edits[0].Before, preview.Outcome = before, outcomeOf(before, after)
		return preview, nil
	}
	preview.Outcome, preview.Warnings = change.Created, warnings(&after.Spec)
	var err error
	preview.Details, err = s.admit(ctx, after.DeepCopy())
	return preview, err
}

// admit asks what the operator will ask of a new pool's storage, and describes the layout.
func (s *step) admit(ctx context.Context, p *v1alpha1.StoragePool) (string, error) {
	admission, err := newAdmission(ctx, s.client)
	if err != nil || p.Spec.External != nil {
		return "", err
	}
	p.Status.Bricks = make([]v1alpha1.BrickStatus, len(p.Spec.Bricks))
	var faults []error
	table := output.NewTable("BRICK", "SET", "STORAGE", "DISK TO FORMAT")
	for _, m := range pool.Members(p) {
		err := admission.Check(ctx, p, m)
		if _, unfit := errors.AsType[pool.Unfit](err); unfit {
			faults = append(faults, fmt.Errorf("pool %s: %s: %w", s.name, m, err))
		} else if err != nil {
			return "", err
		}
		if p.Spec.VolumeID != "" {
			table.Row(output.Dashed(m.ID(), setOf(p, m), m.Storage(), "")...)
		} else {
			table.Row(output.Dashed(m.ID(), setOf(p, m), m.Storage(), m.Status.DiskID)...)
		}
	}
	var text strings.Builder
	err = errors.Join(append(faults, table.Print(&text))...)
	return text.String(), err
}

func warnings(spec *v1alpha1.StoragePoolSpec) []string {
	switch {
	case spec.Type == v1alpha1.PoolReplica1:
		return []string{"it keeps one copy, so a brick's files are lost with its disk"}
	case spec.Type == v1alpha1.PoolReplica2 && spec.Tiebreaker == nil:
		return []string{"without a tiebreaker, a set stops whenever its first brick does; Arbiter and Replica3 do not"}
	}
	return nil
}

func (s *step) Commit(ctx context.Context) (done change.Outcome, err error) {
	err = kube.RetryOnConflict(func() error {
		before, after, err := s.try(ctx)
		if err != nil {
			return err
		}
		if done = outcomeOf(before, after); before == nil {
			return s.client.Create(ctx, after)
		}
		_, err = kube.Patch(ctx, s.client, before, after)
		return err
	})
	return done, err
}

func (s *step) Progress(ctx context.Context) (string, bool, error) {
	var p v1alpha1.StoragePool
	if err := s.client.Get(ctx, client.ObjectKey{Name: s.name}, &p); err != nil {
		return "", false, err
	}
	return progress(&p)
}
