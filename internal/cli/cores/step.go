package cores

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/change"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cores/layout"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/manifest"
)

// Kind is the kind of the documents that Step reads.
const Kind = "CoreLayout"

// Step reads a CoreLayout for `apply` and `diff`.
func Step(_ context.Context, env *cmdenv.Env, document manifest.Document) (change.Step, error) {
	if apiVersion, _ := document.Kind(); apiVersion != v1alpha1.GroupVersion.String() {
		return nil, fmt.Errorf("a %s has the apiVersion %s, not %q", Kind, v1alpha1.GroupVersion, apiVersion)
	}
	var given v1alpha1.CoreLayout
	if err := document.Decode(&given); err != nil {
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
		for key, value := range given.Labels {
			metav1.SetMetaDataLabel(&l.ObjectMeta, key, value)
		}
		for key, value := range given.Annotations {
			metav1.SetMetaDataAnnotation(&l.ObjectMeta, key, value)
		}
		return nil
	})
}

// step makes or changes one layout.
type step struct {
	env    *cmdenv.Env
	client client.Client
	name   string
	// edit is given the live layout, or a new one without a UID.
	edit func(*v1alpha1.CoreLayout) error
}

func newStep(env *cmdenv.Env, name string, edit func(*v1alpha1.CoreLayout) error) (change.Step, error) {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, fmt.Errorf("%q cannot name a layout; use lower-case letters, digits and inner hyphens", name)
	}
	c, err := env.Client()
	return &step{env, c, name, edit}, err
}

// write sends the edited layout, and returns it as the server has it before and after. Before is nil for a new one.
func (s *step) write(ctx context.Context, c client.Client) (before, after *v1alpha1.CoreLayout, err error) {
	err = kube.RetryOnConflict(func() error {
		before, after = nil, &v1alpha1.CoreLayout{ObjectMeta: metav1.ObjectMeta{Name: s.name}}
		if err := c.Get(ctx, client.ObjectKeyFromObject(after), after); client.IgnoreNotFound(err) != nil {
			return err
		}
		if after.DeletionTimestamp != nil {
			return fmt.Errorf("layout %s is being removed (%s); try again once it is gone", s.name, outcome(after).Message)
		}
		if after.UID != "" {
			before = after.DeepCopy()
		}
		if err := s.edit(after); err != nil {
			return err
		}
		if before == nil {
			return c.Create(ctx, after)
		}
		_, err := kube.Patch(ctx, c, before, after)
		return err
	})
	return before, after, cmdenv.Refusal("layout "+s.name, err)
}

func outcomeOf(before, after *v1alpha1.CoreLayout) change.Outcome {
	if before == nil {
		return change.Created
	}
	if equality.Semantic.DeepEqual([]any{before.Spec, before.Labels, before.Annotations}, []any{after.Spec, after.Labels, after.Annotations}) {
		return change.Unchanged
	}
	return change.Updated
}

func (s *step) Plan(ctx context.Context) (change.Preview, error) {
	before, after, err := s.write(ctx, client.NewDryRunClient(s.client))
	if err != nil {
		return change.Preview{}, err
	}
	preview := change.Preview{Name: "layout " + s.name, Outcome: outcomeOf(before, after), Edits: []change.Edit{{After: declared(after)}}}
	if before != nil {
		preview.Edits[0].Before = declared(before)
	}
	live, err := readCluster(ctx, s.env)
	if err != nil {
		return change.Preview{}, err
	}
	preview.Details, preview.Warnings, err = live.foresee(after)
	return preview, err
}

// declared is the part of a layout that its user writes.
func declared(l *v1alpha1.CoreLayout) *v1alpha1.CoreLayout {
	return &v1alpha1.CoreLayout{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: Kind},
		ObjectMeta: metav1.ObjectMeta{Name: l.Name, Labels: l.Labels, Annotations: l.Annotations},
		Spec:       l.Spec,
	}
}

func (s *step) Commit(ctx context.Context) (change.Outcome, error) {
	before, after, err := s.write(ctx, s.client)
	return outcomeOf(before, after), err
}

func (s *step) Progress(ctx context.Context) (string, bool, error) {
	var l v1alpha1.CoreLayout
	if err := s.client.Get(ctx, client.ObjectKey{Name: s.name}, &l); err != nil {
		return "", false, err
	}
	said := outcome(&l)
	if said.Condition == v1alpha1.ConditionStalled {
		return "", false, fmt.Errorf("layout %s: %s", s.name, said.Message)
	}
	return "layout " + s.name + ": " + said.Message, said.Condition == v1alpha1.ConditionReady, nil
}
