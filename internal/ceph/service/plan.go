package service

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
)

const (
	usualNFSPort = 2049

	nfsPort field = "spec.server.port"
)

// Options are what a user can ask for besides the spec.
type Options struct {
	// Replicas is the size of new pools, or 0 for three.
	Replicas int
	// NoOverwrite leaves a service that exists as it is.
	NoOverwrite bool
}

// input is all that a plan depends on.
type input struct {
	Options
	Spec spec.Service

	kind      kind
	namespace string
	// objects are all those of the service's kind.
	objects []*unstructured.Unstructured
	site    site
	// zone is the one that a gateway is in, or is to be in.
	zone zone
	// kept has the pools that an earlier service of this name left, or is nil.
	kept *unstructured.Unstructured
}

// result is a service's object before and after. Before is nil if there was none.
type result struct {
	before, after *unstructured.Unstructured
	warnings      []string
}

// planner edits a copy of an object until it says what the spec says.
type planner struct {
	input
	object   *unstructured.Unstructured
	isNew    bool
	warnings []string
}

func (p *planner) warnf(format string, args ...any) {
	p.warnings = append(p.warnings, fmt.Sprintf(format, args...))
}

// plan is a pure function of its input, which it leaves as it is.
func plan(in input) (result, error) {
	before, rival := in.kind.find(in.objects, in.Spec.ID)
	p := &planner{input: in, object: before.DeepCopy(), isNew: before == nil}
	var err error
	switch {
	case rival != nil:
		err = fmt.Errorf("its name collides with that of %s: both come to %s; choose another id", in.kind.serviceName(in.kind.idOf(rival)), describe(rival))
	case p.isNew:
		err = p.create()
	case before.GetDeletionTimestamp() != nil:
		err = fmt.Errorf("%s is being deleted; apply again once it is gone", describe(before))
	case isExternal(before):
		err = fmt.Errorf("%s points to daemons outside Kubernetes, which Rook does not manage", describe(before))
	case !in.NoOverwrite:
		err = p.update(before)
	}
	return result{before, p.object, p.warnings}, err
}

func (p *planner) create() (err error) {
	if p.Spec.Unmanaged {
		return errors.New("unmanaged: Rook starts the daemons of every new service; only one that exists can be paused")
	}
	if p.object, err = p.kind.newObject(p.namespace, p.Spec.ID); err != nil {
		return err
	}
	if p.kind.typ == spec.TypeMDS {
		activeStandby.set(p.object, true)
	}
	if ownsPools(p.Spec) {
		if err := p.addPools(); err != nil {
			return err
		}
	}
	if err := p.spread(); err != nil {
		return err
	}
	return p.edit()
}

func (p *planner) update(before *unstructured.Unstructured) error {
	if p.kind.placement == "" {
		if p.kind.off.isTrue(before) {
			p.warnf("it stays switched off, by %s in %s", p.kind.off, describe(before))
		}
		return nil
	}
	if err := p.keepReplicas(); err != nil {
		return err
	}
	if err := p.edit(); err != nil {
		return err
	}
	if err := p.pause(before); err != nil {
		return err
	}
	if owner, owned := rook.ManagedBy(before); owned && !same(before, p.object) {
		p.warnf("%s owns %s and may undo this change; `--dry-run -o yaml` prints the changed manifest, to put in that source instead", owner, describe(before))
	}
	return nil
}

func (p *planner) edit() error {
	if err := p.place(); err != nil {
		return err
	}
	p.configure()
	switch p.kind.typ {
	case spec.TypeRGW:
		return p.gateway()
	case spec.TypeNFS:
		// Rook v1.18 has no such field, so the usual port is never written.
		if port := int(p.Spec.NFS.Port); port != 0 && port != usualNFSPort {
			nfsPort.set(p.object, int64(port))
		} else if nfsPort.number(p.object) != usualNFSPort {
			nfsPort.remove(p.object)
		}
	}
	return nil
}

// pause carries out `unmanaged`.
func (p *planner) pause(before *unstructured.Unstructured) error {
	changed := !same(before, p.object)
	if p.kind.inCluster() {
		if changed && isPaused(before) {
			p.warnf("Rook ignores this change while %s has the label %s", describe(before), rook.PauseLabel)
		}
		return nil
	}
	if p.Spec.Unmanaged && changed {
		return errors.New("unmanaged: Rook cannot hold a change back, so a service is paused only as it is; start from the spec that `stowage ls --export` prints")
	}
	if p.Spec.Unmanaged && !isPaused(before) {
		p.warnf("Rook now ignores changes to %s until its operator restarts, and Kubernetes still replaces the pods", describe(before))
	}
	setPaused(p.object, p.Spec.Unmanaged)
	return nil
}

func isPaused(object *unstructured.Unstructured) bool {
	return object.GetLabels()[rook.PauseLabel] == "true"
}

func setPaused(object *unstructured.Unstructured, paused bool) {
	switch {
	case paused:
		object.SetLabels(withEntry(object.GetLabels(), rook.PauseLabel, "true"))
	case isPaused(object):
		object.SetLabels(withEntry(object.GetLabels(), rook.PauseLabel, ""))
	}
}
