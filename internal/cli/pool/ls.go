package pool

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/size"
)

// entry is one pool in `pool ls`.
type entry struct {
	Name          string              `json:"name"`
	Type          v1alpha1.PoolType   `json:"type"`
	Health        v1alpha1.PoolHealth `json:"health"`
	Sets          int                 `json:"sets"`
	Bricks        int                 `json:"bricks"`
	BricksUp      int                 `json:"bricks_up"`
	CapacityBytes int64               `json:"capacity_bytes"`
	FreeBytes     int64               `json:"free_bytes"`
	PendingHeals  int64               `json:"pending_heals"`
	Volumes       int                 `json:"volumes"`
	StorageClass  string              `json:"storage_class"`
	TLS           bool                `json:"tls"`
	VolumeID      string              `json:"volume_id,omitempty"`
	Created       metav1.Time         `json:"created"`
	// Message is empty for a pool that is ready.
	Message string `json:"message,omitempty"`
}

func newList(env *cmdenv.Env) *cobra.Command {
	var listing cmdenv.Listing
	cmd := &cobra.Command{
		Use:   "ls",
		Short: "List the pools, with their health and room",
		Example: `  stowage pool ls

  # With volume ids, as they change
  stowage pool ls -o wide --watch`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return env.List(cmd.Context(), listing, func(ctx context.Context, w io.Writer) error {
				entries, err := listEntries(ctx, env)
				if err != nil {
					return err
				}
				if listing.Format.Structured() {
					return listing.Format.Encode(w, entries)
				}
				return printEntries(w, entries, listing.Format == output.Wide)
			})
		},
	}
	listing.AddFlags(cmd.Flags())
	return cmd
}

func listEntries(ctx context.Context, env *cmdenv.Env) ([]entry, error) {
	c, err := env.Client()
	if err != nil {
		return nil, err
	}
	var pools v1alpha1.StoragePoolList
	if err := c.List(ctx, &pools); err != nil {
		return nil, err
	}
	volumes, err := pool.Volumes(ctx, c)
	entries := []entry{}
	for i := range pools.Items {
		entries = append(entries, newEntry(&pools.Items[i], len(volumes[pools.Items[i].Name])))
	}
	return entries, err
}

func newEntry(p *v1alpha1.StoragePool, volumes int) entry {
	sets := p.Spec.Sets() - len(p.Spec.RemovedSets)
	e := entry{
		Name: p.Name, Type: p.Spec.Type, Health: cmp.Or(p.Status.Health, v1alpha1.PoolCreating), Sets: sets, Bricks: sets * p.Spec.SetSize(),
		CapacityBytes: p.Status.CapacityBytes, FreeBytes: p.Status.FreeBytes, PendingHeals: p.Status.PendingHeals,
		Volumes: volumes, StorageClass: p.ClassName(), TLS: p.Spec.TLS, VolumeID: p.Status.VolumeID, Created: p.CreationTimestamp,
	}
	for _, brick := range p.Status.Bricks {
		if brick.State == v1alpha1.BrickUp {
			e.BricksUp++
		}
	}
	if said := outcome(p); said.Condition != v1alpha1.ConditionReady {
		e.Message = said.Message
	}
	return e
}

func printEntries(w io.Writer, entries []entry, wide bool) error {
	if len(entries) == 0 {
		_, err := io.WriteString(w, "No pools; `stowage pool create` makes one\n")
		return err
	}
	columns := []string{"NAME", "TYPE", "HEALTH", "BRICKS UP", "SIZE", "FREE", "HEALS", "VOLUMES", "CLASS", "AGE"}
	if wide {
		columns = append(columns, "SETS", "TLS", "VOLUME ID")
	}
	table := output.NewTable(append(columns, "DETAIL")...)
	for _, e := range entries {
		var bricks, heals string
		if e.Type != v1alpha1.PoolExternal {
			bricks, heals = fmt.Sprintf("%d/%d", e.BricksUp, e.Bricks), strconv.FormatInt(e.PendingHeals, 10)
		}
		capacity, free := room(e.CapacityBytes, e.FreeBytes)
		row := []string{e.Name, string(e.Type), string(e.Health), bricks, capacity, free, heals, strconv.Itoa(e.Volumes), e.StorageClass, output.Age(e.Created.Time, time.Now())}
		if wide {
			row = append(row, strconv.Itoa(e.Sets), yesNo(e.TLS), e.VolumeID)
		}
		table.Row(append(output.Dashed(row...), e.Message)...)
	}
	return table.Print(w)
}

// room is two empty cells until a capacity is known.
func room(capacityBytes, freeBytes int64) (capacity, free string) {
	if capacityBytes == 0 {
		return "", ""
	}
	return size.Format(capacityBytes), size.Format(freeBytes)
}

func yesNo(b bool) string {
	if b {
		return "yes"
	}
	return "no"
}
