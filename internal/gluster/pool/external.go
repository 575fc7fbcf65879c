package pool

import (
	"context"
	"encoding/json"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// runExternal publishes someone else's volume. Of its health we know only whether its hosts answer.
func (p *pass) runExternal(ctx context.Context) (reconcile.Outcome, error) {
	external := p.pool.Spec.External
	if p.pool.Spec.Suspend {
		return suspended, nil
	}
	text, err := json.Marshal(external)
	if err == nil {
		err = p.publish(ctx, map[string][]byte{volfile.ExternalKey: text})
	}
	if err != nil {
		return reconcile.Outcome{}, err
	}
	silent := silentHosts(ctx, external)
	switch len(silent) {
	case 0:
		p.pool.Status.Health = v1alpha1.PoolHealthy
		return reconcile.Ready(ReasonHealthy, "every host answers"), nil
	case len(external.Hosts):
		p.pool.Status.Health = v1alpha1.PoolUnavailable
	default:
		p.pool.Status.Health = v1alpha1.PoolDegraded
	}
	return reconcile.Waiting(ReasonHostDown, "no answer on port %d from %s; see that glusterd runs there", external.Port, strings.Join(silent, ", ")), nil
}

func silentHosts(ctx context.Context, external *v1alpha1.ExternalVolume) []string {
	silent := slices.Clone(external.Hosts)
	var dialing sync.WaitGroup
	for i, host := range external.Hosts {
		dialing.Go(func() {
			dialer := net.Dialer{Timeout: reportPatience}
			if conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(host, strconv.Itoa(int(external.Port)))); err == nil {
				silent[i] = ""
				_ = conn.Close() // nothing was sent
			}
		})
	}
	dialing.Wait()
	return slices.DeleteFunc(silent, func(host string) bool { return host == "" })
}
