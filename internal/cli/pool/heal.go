package pool

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// healReport is the output of `pool heal` for programs.
type healReport struct {
	Pool         string       `json:"pool"`
	PendingHeals int64        `json:"pending_heals"`
	SplitBrains  int64        `json:"split_brains"`
	Bricks       []brickHeals `json:"bricks"`
	// Volumes has those with files to heal.
	Volumes []volumeHeals `json:"volumes,omitempty"`
	// Incomplete is true if some of those files are not listed.
	Incomplete bool `json:"incomplete,omitempty"`
}

// brickHeals has null counts for a brick that is not up.
type brickHeals struct {
	Brick        string              `json:"brick"`
	State        v1alpha1.BrickState `json:"state"`
	PendingHeals *int64              `json:"pending_heals"`
	SplitBrains  *int64              `json:"split_brains"`
}

type healOptions struct {
	cmdenv.Listing
	cmdenv.Change
	resolveFlags
	now bool
}

func newHeal(env *cmdenv.Env) *cobra.Command {
	var o healOptions
	cmd := &cobra.Command{
		Use:   "heal NAME",
		Short: "Show what waits to be healed, or resolve split brains",
		Example: `  # What waits, by brick and by volume; -o wide names every file
  stowage pool heal shared

  # Stay until every brick is up and nothing is left
  stowage pool heal shared --wait

  # Keep the copy that was written last, of one claim's files in split brain
  stowage pool heal shared --resolve latest-mtime --claim shop/uploads

  # Keep brick 1's copy of one file
  stowage pool heal shared --source-brick 1 --file /volumes/pvc-1/data/orders.db`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.check(); err != nil {
				return cmdenv.Usagef("%w", err)
			}
			return o.run(cmd.Context(), env, args[0])
		},
	}
	o.addFlags(cmd.Flags())
	o.Listing.AddFlags(cmd.Flags())
	o.Change.AddFlags(cmd.Flags())
	cmd.Flags().BoolVar(&o.now, "now", false, "have the heal daemons sweep at once, which starts the heal of a large file over")
	return cmd
}

func (o *healOptions) run(ctx context.Context, env *cmdenv.Env, name string) error {
	c, p, err := find(ctx, env, name)
	switch {
	case err != nil:
		return err
	case p.Spec.External != nil:
		return fmt.Errorf("pool %s is External; run `gluster volume heal %s info` on one of its hosts", name, p.Spec.External.Volume)
	case p.Spec.Type == v1alpha1.PoolReplica1:
		return fmt.Errorf("pool %s keeps one copy, so it has nothing to heal from", name)
	case o.policy.Rule != "":
		return o.resolve(ctx, env, c, p)
	case (o.now || o.Wait) && !o.DryRun:
		if err := o.sweep(ctx, env, c, p); err != nil {
			return err
		}
	}
	return env.List(ctx, o.Listing, func(ctx context.Context, w io.Writer) error {
		if err := c.Get(ctx, client.ObjectKeyFromObject(p), p); err != nil {
			return err
		}
		found, err := survey(ctx, env, c, p, false)
		if err != nil {
			// The counts are worth having without the names.
			env.Warnf("cannot list the files: %v", err)
			found.incomplete = true
		}
		return printHeals(w, o.Format, p, found)
	})
}

func (o *healOptions) sweep(ctx context.Context, env *cmdenv.Env, c client.Client, p *v1alpha1.StoragePool) error {
	if p.Spec.Suspend {
		return fmt.Errorf("pool %s is suspended; clear its spec.suspend first", p.Name)
	}
	token := rand.Text()
	if !o.now {
		token = v1alpha1.LookPrefix + token
	}
	if _, err := kube.Update(ctx, c, p, func() error {
		metav1.SetMetaDataAnnotation(&p.ObjectMeta, v1alpha1.HealAnnotation, token)
		return nil
	}); err != nil {
		return err
	}
	if o.now {
		fmt.Fprintf(env.Err, "pool %s: asked for a sweep\n", p.Name)
	}
	if !o.Wait {
		return nil
	}
	return env.Await(ctx, o.Timeout, func(ctx context.Context) (string, bool, error) {
		if err := c.Get(ctx, client.ObjectKeyFromObject(p), p); err != nil {
			return "", false, err
		}
		// What was said of the bricks before the sweep is old, good or bad. These two stalls keep the sweep from starting.
		blocked := slices.Contains([]string{pool.ReasonInvalidOptions, pool.ReasonNameTaken}, outcome(p).Reason)
		if !blocked && p.Status.HealToken != p.Annotations[v1alpha1.HealAnnotation] {
			return reconcile.Unseen, false, nil
		}
		return progress(p)
	})
}

func printHeals(w io.Writer, format output.Format, p *v1alpha1.StoragePool, found unhealed) error {
	report := healReport{Volumes: found.volumes, Incomplete: found.incomplete, Pool: p.Name, PendingHeals: p.Status.PendingHeals, SplitBrains: p.Status.SplitBrains}
	table := output.NewTable("BRICK", "SET", "STORAGE", "STATE", "PENDING", "SPLIT BRAIN")
	for _, m := range pool.Members(p) {
		heals := brickHeals{Brick: m.ID(), State: m.Status.State}
		if m.Status.State == v1alpha1.BrickUp {
			heals.PendingHeals, heals.SplitBrains = &m.Status.PendingHeals, &m.Status.SplitBrains
		}
		report.Bricks = append(report.Bricks, heals)
		table.Row(output.Dashed(m.ID(), setOf(p, m), m.Storage(), string(m.Status.State), whenUp(m, m.Status.PendingHeals), whenUp(m, m.Status.SplitBrains))...)
	}
	if format.Structured() {
		return format.Encode(w, report)
	}
	if err := table.Print(w); err != nil {
		return err
	}
	return found.print(w, format)
}
