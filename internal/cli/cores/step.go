package cores

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/change"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/declare"
	"github.com/stowage-dev/stowage/internal/cores/layout"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/manifest"
)

// Kind is the kind of the documents that Step reads.
const Kind = "CoreLayout"

// Step reads a CoreLayout for `apply` and `diff`.
func Step(_ context.Context, env *cmdenv.Env, document manifest.Document) (change.Step, error) {
	var given v1alpha1.CoreLayout
	if err := declare.Read(document, &given); err != nil {
		return nil, err
	}
	// The schema cannot check these two.
	if _, err := layout.Selects(given.Spec, "", nil); err != nil {
		return nil, fmt.Errorf("layout %s: %w", given.Name, err)
	}
	if _, err := hardware.ParseList(given.Spec.ExclusiveNonIsolcpus); err != nil {
		return nil, fmt.Errorf("layout %s: exclusiveNonIsolcpus: %w", given.Name, err)
	}
	return newStep(env, given.Name, func(l *v1alpha1.CoreLayout) error {
		l.Spec = *given.Spec.DeepCopy()
		declare.MergeMeta(&l.ObjectMeta, given.ObjectMeta)
		return nil
	})
}

// step makes or changes one layout.
type step struct {
	declare.Object[v1alpha1.CoreLayout, *v1alpha1.CoreLayout]
	env *cmdenv.Env
}

func newStep(env *cmdenv.Env, name string, edit func(*v1alpha1.CoreLayout) error) (change.Step, error) {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, fmt.Errorf("%q cannot name a layout; use lower-case letters, digits and inner hyphens", name)
	}
	c, err := env.Client()
	s := &step{env: env}
	s.Client, s.Noun, s.Name, s.Edit, s.Outcome = c, "layout", name, edit, outcome
	return s, err
}

func (s *step) Plan(ctx context.Context) (change.Preview, error) {
	preview, after, err := s.Preview(ctx)
	if err != nil {
		return change.Preview{}, err
	}
	live, err := readCluster(ctx, s.env)
	if err != nil {
		return change.Preview{}, err
	}
	preview.Details, preview.Warnings, err = live.foresee(after)
	return preview, err
}

func (s *step) Progress(ctx context.Context) (string, bool, error) {
	l, err := s.Get(ctx)
	if err != nil {
		return "", false, err
	}
	said := outcome(l)
	if said.Condition == v1alpha1.ConditionStalled {
		return "", false, fmt.Errorf("layout %s: %s", s.Name, said.Message)
	}
	return "layout " + s.Name + ": " + said.Message, said.Condition == v1alpha1.ConditionReady, nil
}
