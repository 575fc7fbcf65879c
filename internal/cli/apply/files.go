package apply

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/spf13/pflag"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/ceph/service"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
	"github.com/stowage-dev/stowage/internal/change"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/manifest"
)

// Kinds says who reads which documents, by the service_type of a spec or the kind of a resource.
// The specs of all other types go to Rook's objects.
type Kinds map[string]func(context.Context, *cmdenv.Env, manifest.Document) (change.Step, error)

// files is the input of `apply -f` and `diff`.
type files struct {
	env     *cmdenv.Env
	kinds   Kinds
	paths   []string
	options service.Options
}

func (f *files) addFlags(flags *pflag.FlagSet) {
	cmdenv.AddFiles(flags, &f.paths)
	addReplicas(flags, &f.options)
}

// steps reads every file. More are those that a shell's pattern put after the first.
func (f *files) steps(ctx context.Context, more []string) ([]change.Step, error) {
	if len(f.paths) == 0 {
		return nil, cmdenv.Usagef("give a file with -f, or -f - for standard input")
	}
	documents, err := manifest.ReadFiles(f.env.In, append(f.paths, more...)...)
	if err != nil {
		return nil, err
	}
	applier := sync.OnceValues(func() (*service.Applier, error) { return newApplier(ctx, f.env, f.options) })
	steps := make([]change.Step, len(documents))
	var refusals []error
	for i, document := range documents {
		step, err := f.step(ctx, document, applier)
		if err != nil {
			// A failure that is no document's would only be repeated.
			if refusals = append(refusals, err); !strings.HasPrefix(err.Error(), document.String()) {
				break
			}
		}
		steps[i] = located{step, document}
	}
	if err := errors.Join(refusals...); err != nil {
		return nil, err
	}
	return steps, nil
}

func (f *files) step(ctx context.Context, document manifest.Document, connect func() (*service.Applier, error)) (change.Step, error) {
	if apiVersion, kind := document.Kind(); apiVersion != "" || kind != "" {
		if read := f.kinds[kind]; read != nil {
			step, err := read(ctx, f.env, document)
			return step, locate(document, err)
		}
		return nil, document.Wrap(refuseKind(apiVersion, kind))
	}
	s, err := spec.Parse(document.JSON)
	if err != nil {
		return nil, document.Wrap(err)
	}
	if read := f.kinds[s.Type]; read != nil && !s.IsOSDPlaceholder() {
		step, err := read(ctx, f.env, document)
		return step, locate(document, err)
	}
	if err := service.Check(s); err != nil {
		return nil, document.Wrap(err)
	}
	applier, err := connect()
	if err != nil {
		return nil, err
	}
	return applier.Step(s)
}

// refuseKind says why a resource is not applied, and what to do instead.
func refuseKind(apiVersion, kind string) error {
	switch group, _, _ := strings.Cut(apiVersion, "/"); {
	case group == rook.GroupVersion.Group:
		return fmt.Errorf("%s is one of Rook's own kinds; apply it with kubectl, or write it as a Ceph spec", kind)
	case group == v1alpha1.GroupVersion.Group && kind == "OSDRemoval":
		return errors.New("an OSDRemoval destroys an OSD, and apply asks no questions; use `stowage osd rm` or `stowage osd replace`, which show the plan and ask, or kubectl")
	case group == v1alpha1.GroupVersion.Group && kind == "StorageNode":
		return errors.New("a StorageNode is written by its node's agent and by the operator; leave it out of the file")
	}
	return fmt.Errorf("kind %q of %q is not one that Stowage applies; give Ceph specs, DriveGroups, StoragePools or KadaluStorages", kind, apiVersion)
}

func newApplier(ctx context.Context, env *cmdenv.Env, options service.Options) (*service.Applier, error) {
	daemons, cluster, err := env.Daemons(ctx)
	if err != nil {
		return nil, err
	}
	c, err := env.Client()
	if err != nil {
		return nil, err
	}
	return service.NewApplier(ctx, c, cluster, env.RookNamespace(), daemons, options)
}

// located is a step whose refusal says where its document is.
type located struct {
	change.Step
	document manifest.Document
}

func (l located) Plan(ctx context.Context) (change.Preview, error) {
	preview, err := l.Step.Plan(ctx)
	return preview, locate(l.document, err)
}

// SpareExisting implements change.Sparing.
func (l located) SpareExisting() { spareExisting(l.Step) }

// locate puts a document's place before an error that does not have it yet.
func locate(document manifest.Document, err error) error {
	if err != nil && strings.HasPrefix(err.Error(), document.String()) {
		return err
	}
	return document.Wrap(err)
}
