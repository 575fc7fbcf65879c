package pool

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/visit"
	"github.com/stowage-dev/stowage/internal/settings"
)

// look reads storage that no pool of ours serves, for a plan. Its Jobs change nothing.
type look struct {
	admission pool.Admission
	jobs      visit.Jobs
	round     string
}

func newLook(ctx context.Context, c client.Client) (look, error) {
	installed, err := settings.Find(ctx, c)
	return look{
		admission: pool.Admission{Live: c, Namespace: installed.Namespace, Others: rook.DiskUsers{Live: c}},
		jobs:      visit.Jobs{Live: c, Settings: installed}, round: "plan-" + rand.String(8),
	}, err
}

// await asks until there is nothing to wait for, and then removes the round's Jobs.
func (l look) await(ctx context.Context, env *cmdenv.Env, round string, tasks int, ask func(context.Context) (string, error)) error {
	err := env.Await(ctx, 0, func(ctx context.Context) (string, bool, error) {
		waiting, err := ask(ctx)
		if waiting == "" {
			return "every brick has been read", true, err
		}
		return waiting, false, err
	})
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	_, endErr := l.jobs.End(ctx, round, tasks)
	return errors.Join(err, endErr)
}

func pendingHeals(found brick.Finding) string {
	if found.PendingHeals == 0 {
		return ""
	}
	return ", and " + output.Count(int(found.PendingHeals), "pending heal") + " that Stowage will finish"
}
