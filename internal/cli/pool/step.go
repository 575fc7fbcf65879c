package pool

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/change"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/declare"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/manifest"
)

// Kind is the kind of the documents that Step reads.
const Kind = "StoragePool"

// Step reads a StoragePool for `apply` and `diff`.
func Step(_ context.Context, env *cmdenv.Env, document manifest.Document) (change.Step, error) {
	var want v1alpha1.StoragePool
	if err := declare.Read(document, &want); err != nil {
		return nil, err
	}
	return newStep(env, want.Name, func(p *v1alpha1.StoragePool) error {
		p.Spec = *want.Spec.DeepCopy()
		declare.MergeMeta(&p.ObjectMeta, want.ObjectMeta)
		return nil
	})
}

// step makes or changes one pool.
type step struct {
	declare.Object[v1alpha1.StoragePool, *v1alpha1.StoragePool]
}

func newStep(env *cmdenv.Env, name string, edit func(*v1alpha1.StoragePool) error) (change.Step, error) {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return nil, fmt.Errorf("%q cannot name a pool; use lower-case letters, digits and inner hyphens", name)
	}
	c, err := env.Client()
	s := &step{}
	s.Client, s.Noun, s.Name, s.Outcome = c, "pool", name, outcome
	s.Edit = func(p *v1alpha1.StoragePool) error {
		if err := edit(p); err != nil {
			return err
		}
		if err := volfile.CheckOptions(p.Spec.Options); err != nil {
			return fmt.Errorf("pool %s: %w", name, err)
		}
		return nil
	}
	return s, err
}

func (s *step) Plan(ctx context.Context) (change.Preview, error) {
	preview, after, err := s.Preview(ctx)
	if err != nil || preview.Outcome != change.Created {
		return preview, err
	}
	preview.Warnings = warnings(&after.Spec)
	preview.Details, err = s.admit(ctx, after)
	return preview, err
}

// admit asks what the operator will ask of a new pool's storage, and describes the layout.
func (s *step) admit(ctx context.Context, p *v1alpha1.StoragePool) (string, error) {
	admission, err := newAdmission(ctx, s.Client)
	if err != nil || p.Spec.External != nil {
		return "", err
	}
	p.Status.Bricks = make([]v1alpha1.BrickStatus, len(p.Spec.Bricks))
	var faults []error
	table := output.NewTable("BRICK", "SET", "STORAGE", "DISK TO FORMAT")
	for _, m := range pool.Members(p) {
		err := admission.Check(ctx, p, m)
		if _, unfit := errors.AsType[pool.Unfit](err); unfit {
			faults = append(faults, fmt.Errorf("pool %s: %s: %w", s.Name, m, err))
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

func (s *step) Progress(ctx context.Context) (string, bool, error) {
	p, err := s.Get(ctx)
	if err != nil {
		return "", false, err
	}
	return progress(p)
}
