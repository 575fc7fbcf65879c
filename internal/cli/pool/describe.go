package pool

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

func newDescribe(env *cmdenv.Env) *cobra.Command {
	var listing cmdenv.Listing
	cmd := &cobra.Command{
		Use:   "describe NAME",
		Short: "Show a pool's settings, and the state of each brick",
		Example: `  stowage pool describe shared

  # The StoragePool itself
  stowage pool describe shared -o yaml`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return env.List(cmd.Context(), listing, func(ctx context.Context, w io.Writer) error {
				c, p, err := find(ctx, env, args[0])
				if err != nil {
					return err
				}
				if listing.Format.Structured() {
					p.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(Kind))
					p.ManagedFields = nil
					return listing.Format.Encode(w, p)
				}
				volumes, err := pool.Volumes(ctx, c)
				if err != nil {
					return err
				}
				return describe(w, p, len(volumes[p.Name]))
			})
		},
	}
	listing.AddFlags(cmd.Flags())
	return cmd
}

func describe(w io.Writer, p *v1alpha1.StoragePool, volumes int) error {
	line := func(label, text string) {
		if text != "" {
			fmt.Fprintf(w, "%-15s%s\n", label, output.Line(text))
		}
	}
	line("Name", p.Name)
	line("Type", shape(&p.Spec))
	line("Health", output.Join(": ", string(p.Status.Health), outcome(p).Message))
	if capacity, free := room(p.Status.CapacityBytes, p.Status.FreeBytes); capacity != "" {
		line("Room", free+" free of "+capacity)
	}
	line("Volumes", strconv.Itoa(volumes))
	if p.Spec.SingleVolume {
		line("", "one volume takes the whole pool")
	}
	line("Class", p.ClassName())
	line("Reclaim", string(p.Spec.ReclaimPolicy))
	line("Volume id", p.Status.VolumeID)
	if expiry := p.Status.CertificatesExpireAt; expiry != nil {
		line("TLS", "the certificates last until "+expiry.UTC().Format(time.DateOnly)+", and renew by themselves")
	}
	for _, key := range slices.Sorted(maps.Keys(p.Spec.Options)) {
		line("Option", key+"="+p.Spec.Options[key])
	}
	line("Operation", p.Status.Operation)
	line("Outdated", outdated(p))
	if external := p.Spec.External; external != nil {
		line("Gluster volume", strings.Join(external.Hosts, ",")+":/"+external.Volume)
		line("Mount options", strings.Join(external.MountOptions, ","))
		return nil
	}
	table := output.NewTable("BRICK", "SET", "QUORUM", "STATE", "HOST", "STORAGE", "SIZE", "FREE", "HEALS", "DETAIL")
	for _, m := range pool.Members(p) {
		var quorum string
		if set := m.Index / p.Spec.SetSize(); m.Index != volfile.Tiebreaker && set < len(p.Status.Sets) {
			quorum = yesNo(p.Status.Sets[set].Quorum)
		}
		capacity, free := room(m.Status.CapacityBytes, m.Status.FreeBytes)
		storage := strings.TrimPrefix(m.Storage(), m.Spec.Node+":")
		row := output.Dashed(m.ID(), setOf(p, m), quorum, string(m.Status.State), cmp.Or(m.Status.Node, m.Spec.Node), storage, capacity, free, whenUp(m, m.Status.PendingHeals))
		table.Row(append(row, m.Status.Message)...)
	}
	fmt.Fprintln(w)
	return table.Print(w)
}

// outdated names the pods that wait for a restart.
func outdated(p *v1alpha1.StoragePool) string {
	var bricks, parts []string
	for _, m := range pool.Members(p) {
		if m.Status.Outdated {
			bricks = append(bricks, m.ID())
		}
	}
	if len(bricks) > 0 {
		parts = append(parts, "bricks "+strings.Join(bricks, ", "))
	}
	if nodes := p.Status.OutdatedMounts; len(nodes) > 0 {
		parts = append(parts, "the mounts on "+strings.Join(nodes, ", "))
	}
	if len(parts) == 0 {
		return ""
	}
	return fmt.Sprintf("%s; see `stowage pool set %s --restart --dry-run`", strings.Join(parts, " and "), p.Name)
}

func shape(spec *v1alpha1.StoragePoolSpec) string {
	text := string(spec.Type)
	if spec.Disperse != nil {
		text += fmt.Sprintf(" %d+%d", spec.Disperse.Data, spec.Disperse.Redundancy)
	}
	if spec.Tiebreaker != nil {
		text += " with a tiebreaker"
	}
	if spec.External == nil {
		text += ", " + output.Count(spec.Sets()-len(spec.RemovedSets), "set")
	}
	return text
}

func setOf(p *v1alpha1.StoragePool, m pool.Member) string {
	if m.Index == volfile.Tiebreaker {
		return ""
	}
	return strconv.Itoa(m.Index / p.Spec.SetSize())
}

// whenUp leaves the count of a brick that is down empty: it is unknown, not zero.
func whenUp(m pool.Member, count int64) string {
	if m.Status.State != v1alpha1.BrickUp {
		return ""
	}
	return strconv.FormatInt(count, 10)
}
