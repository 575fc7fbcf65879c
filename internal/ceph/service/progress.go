package service

import (
	"context"
	"fmt"
	"strings"

	"github.com/stowage-dev/stowage/internal/ceph/daemon"
)

// Progress implements change.Step.
func (s *step) Progress(ctx context.Context) (string, bool, error) {
	name := s.spec.Name()
	objects, err := s.kind.objects(ctx, s.client, s.cluster)
	if err != nil {
		return "", false, err
	}
	object, _ := s.kind.find(objects, s.spec.ID)
	if object == nil {
		return "", false, fmt.Errorf("%s has been removed in the meantime", name)
	}
	service, err := newReader(ctx, s.client, s.cluster).read(s.kind, object)
	if err != nil || service.PerHost || service.Spec.Unmanaged {
		return "", true, err
	}
	daemons, err := s.daemons.List(ctx, daemon.Filter{Service: service.PodName()})
	if err != nil {
		return "", false, err
	}
	return service.progress(daemons)
}

func (s Service) progress(daemons []daemon.Daemon) (text string, done bool, err error) {
	seen, err := statusOf(s.Object)
	if err != nil {
		return "", false, fmt.Errorf("read the status of %s: %w", describe(s.Object), err)
	}
	running, obstacle := 0, ""
	for _, d := range daemons {
		if d.Status == daemon.Running {
			running++
		} else if obstacle == "" {
			obstacle = "; " + stateOf(d)
		}
	}
	text = fmt.Sprintf("%s: %d/%d running%s", s.Spec.Name(), running, s.Wanted, obstacle)
	// The old pods may be just as many as the new ones, so Rook has to have finished too.
	if seen.ObservedGeneration < s.Object.GetGeneration() && (seen.ObservedGeneration > 0 || seen.Phase != "") {
		return strings.TrimRight(fmt.Sprintf("%s; waiting for Rook: %s %s", text, seen.Phase, seen.Message), ": "), false, nil
	}
	return text, running == s.Wanted && obstacle == "", nil
}
