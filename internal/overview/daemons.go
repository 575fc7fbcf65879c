package overview

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/daemon"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/ceph/service"
)

// Daemons lists daemons with their services named as `ls` names them. Pods know
// only the name of Rook's object, rgw.a-b for rgw.a.b; the filter takes either.
func Daemons(ctx context.Context, c client.Reader, lister *daemon.Lister, cluster rook.Cluster, filter daemon.Filter) (daemons []daemon.Daemon, err error) {
	var rooks []service.Service
	reads, ctx := errgroup.WithContext(ctx)
	reads.Go(func() (err error) {
		if rooks, err = service.List(ctx, c, cluster); apierrors.IsForbidden(err) {
			return nil
		}
		return err
	})
	reads.Go(func() (err error) { daemons, err = lister.List(ctx, widen(filter)); return err })
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return rename(daemons, rooks, filter.Service), nil
}

// widen asks for the whole type of a service.
func widen(filter daemon.Filter) daemon.Filter {
	serviceType, _, _ := strings.Cut(filter.Service, ".")
	filter.Type, filter.Service = cmp.Or(filter.Type, serviceType), ""
	return filter
}

// rename gives daemons the names of their services, and keeps those of the wanted one, if any is.
func rename(daemons []daemon.Daemon, rooks []service.Service, wanted string) []daemon.Daemon {
	names := map[string]string{}
	for i := range rooks {
		names[rooks[i].PodName()] = rooks[i].Spec.Name()
	}
	for i := range daemons {
		daemons[i].Service = cmp.Or(names[daemons[i].Service], daemons[i].Service)
	}
	wanted = cmp.Or(names[wanted], wanted)
	return slices.DeleteFunc(daemons, func(d daemon.Daemon) bool { return wanted != "" && d.Service != wanted })
}
