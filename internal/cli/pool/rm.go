package pool

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/printable"
)

type removeOptions struct {
	cmdenv.Change
	yes bool
}

func newRemove(env *cmdenv.Env) *cobra.Command {
	var o removeOptions
	cmd := &cobra.Command{
		Use:   "rm NAME",
		Short: "Remove a pool once it has no volumes, and keep its bricks' data",
		Example: `  stowage pool rm shared --wait

  # See which volumes would hold it up
  stowage pool rm shared --dry-run`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), env, args[0]) },
	}
	o.AddFlags(cmd.Flags())
	cmdenv.AddYes(cmd.Flags(), &o.yes)
	return cmd
}

func (o *removeOptions) run(ctx context.Context, env *cmdenv.Env, name string) error {
	c, p, err := find(ctx, env, name)
	if err != nil {
		return err
	}
	volumes, err := pool.Volumes(ctx, c)
	if err != nil {
		return err
	}
	left := volumes[name]
	if len(left) > 0 {
		env.Warnf("pool %s goes only after its %s: %s", name, output.Count(len(left), "volume"), pool.NameVolumes(left))
	}
	if o.DryRun {
		fmt.Fprintf(env.Out, "pool %s: marked for removal (dry run)\n", name)
		return c.Delete(ctx, p, client.DryRunAll)
	}
	// Kubernetes cannot take a deletion back.
	if err := env.Confirm(ctx, o.yes || len(left) == 0 || p.DeletionTimestamp != nil, "It will take no new volume from now on, and that cannot be undone."); err != nil {
		return err
	}
	if err := c.Delete(ctx, p, client.Preconditions{UID: &p.UID}); client.IgnoreNotFound(err) != nil {
		return err
	}
	fmt.Fprintf(env.Out, "pool %s: marked for removal\n", name)
	if err := printWayBack(env.Err, p); err != nil {
		return err
	}
	if !o.Wait {
		return nil
	}
	return env.Await(ctx, o.Timeout, func(ctx context.Context) (string, bool, error) {
		var now v1alpha1.StoragePool
		err := c.Get(ctx, client.ObjectKeyFromObject(p), &now)
		if apierrors.IsNotFound(err) || err == nil && now.UID != p.UID {
			return "pool " + name + ": removed", true, nil
		}
		return "pool " + name + ": " + outcome(&now).Message, false, err
	})
}

// printWayBack gives the whole spec, since a pool made again with its id alone would lose its reclaim policy.
func printWayBack(w io.Writer, p *v1alpha1.StoragePool) error {
	if !slices.ContainsFunc(p.Status.Bricks, func(b v1alpha1.BrickStatus) bool { return b.Stamped }) {
		return nil // its id is on no brick
	}
	again := v1alpha1.StoragePool{ObjectMeta: metav1.ObjectMeta{Name: p.Name}, Spec: p.Spec}
	again.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("StoragePool"))
	again.Spec.VolumeID = p.Status.VolumeID
	text, err := printable.YAML(again)
	if err == nil {
		_, err = fmt.Fprintf(w, "The bricks keep their data. To use it again, give this to `stowage apply -f`:\n---\n%s---\n", text)
	}
	return err
}
