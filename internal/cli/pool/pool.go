// Package pool holds the commands on Gluster pools.
package pool

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/internal/suggest"
)

// New returns `pool`.
func New(env *cmdenv.Env) *cobra.Command {
	return cmdenv.Group("pool", "Make and look after Gluster pools",
		newCreate(env), newList(env), newDescribe(env), newSet(env), newReplaceBrick(env),
		newExpand(env), newRebalance(env), newRemoveSet(env), newHeal(env), newAdopt(env), newImport(env), newRemove(env))
}

// find reads a pool by a name that the user typed.
func find(ctx context.Context, env *cmdenv.Env, name string) (client.Client, *v1alpha1.StoragePool, error) {
	c, err := env.Client()
	if err != nil {
		return nil, nil, err
	}
	var pools v1alpha1.StoragePoolList
	if err := c.List(ctx, &pools); err != nil {
		return nil, nil, err
	}
	var names []string
	for i := range pools.Items {
		if pools.Items[i].Name == name {
			return c, &pools.Items[i], nil
		}
		names = append(names, pools.Items[i].Name)
	}
	if hint := suggest.Hint(name, names); hint != "" {
		return nil, nil, fmt.Errorf("there is no pool %q%s", name, hint)
	}
	return nil, nil, fmt.Errorf("there is no pool %q; `stowage pool ls` lists them", name)
}

func newAdmission(ctx context.Context, c client.Reader) (pool.Admission, error) {
	installed, err := settings.Find(ctx, c)
	return pool.Admission{Live: c, Namespace: installed.Namespace, Others: rook.DiskUsers{Live: c}}, err
}

// outcome is what the operator last said of the pool's present spec.
func outcome(p *v1alpha1.StoragePool) reconcile.Outcome {
	return reconcile.Current(p.Status.Conditions, p.Generation)
}

// progress is one look at a pool that should become ready.
func progress(p *v1alpha1.StoragePool) (status string, done bool, err error) {
	said := outcome(p)
	status = fmt.Sprintf("pool %s: %s", p.Name, said.Message)
	if said.Condition == v1alpha1.ConditionStalled && said.Reason != pool.ReasonSuspended {
		return "", false, fmt.Errorf("%s", status)
	}
	return status, said.Condition != v1alpha1.ConditionReconciling, nil
}

func explain(name string, err error) error { return cmdenv.Refusal("pool "+name, err) }
