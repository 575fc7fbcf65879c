// Package volume has the commands about the volumes in pools.
package volume

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/gluster/csi"
	"github.com/stowage-dev/stowage/internal/size"
)

// New returns the noun `volume`.
func New(env *cmdenv.Env) *cobra.Command {
	return cmdenv.Group("volume", "List the volumes in pools, and erase archived ones", newList(env), newPurge(env))
}

func newList(env *cmdenv.Env) *cobra.Command {
	var listing cmdenv.Listing
	cmd := &cobra.Command{
		Use:   "ls [POOL]",
		Short: "List volumes with their claims and usage, archived ones too",
		Example: `  # Every volume of every pool
  stowage volume ls

  # One pool's, with the node that holds each image
  stowage volume ls shared -o wide`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return env.List(cmd.Context(), listing, func(ctx context.Context, w io.Writer) error {
				found, err := survey(ctx, env, args)
				if err != nil {
					return err
				}
				for _, gap := range found.gaps {
					env.Warnf("%v", gap)
				}
				if listing.Format.Structured() {
					return listing.Format.Encode(w, found.volumes)
				}
				return printTable(w, found.volumes, listing.Format == output.Wide)
			})
		},
	}
	listing.AddFlags(cmd.Flags())
	return cmd
}

type findings struct {
	volumes []csi.Volume
	// gaps say what could not be read. The PersistentVolumes of such a pool are still listed.
	gaps   []error
	remote *csi.Remote
}

// survey looks at the one pool that is named, or at all.
func survey(ctx context.Context, env *cmdenv.Env, named []string) (findings, error) {
	c, err := env.Client()
	if err != nil {
		return findings{}, err
	}
	var pools v1alpha1.StoragePoolList
	if err := c.List(ctx, &pools); err != nil {
		return findings{}, err
	}
	other := func(pool string) bool { return len(named) > 0 && pool != named[0] }
	pools.Items = slices.DeleteFunc(pools.Items, func(pool v1alpha1.StoragePool) bool { return other(pool.Name) })
	if len(named) > 0 && len(pools.Items) == 0 {
		return findings{}, fmt.Errorf("there is no pool %q; see `stowage pool ls`", named[0])
	}
	found := findings{volumes: []csi.Volume{}}
	listings := found.readPools(ctx, env, pools.Items)
	// After the pools, so that a volume which was just brought back from the archive is seen to be.
	var pvs corev1.PersistentVolumeList
	if err := c.List(ctx, &pvs); err != nil {
		return findings{}, err
	}
	for _, v := range csi.Join(pvs.Items, listings) {
		if !other(v.Pool) {
			found.volumes = append(found.volumes, v)
		}
	}
	return found, nil
}

func (f *findings) readPools(ctx context.Context, env *cmdenv.Env, pools []v1alpha1.StoragePool) map[string]csi.Listing {
	if len(pools) == 0 {
		return nil
	}
	// Both have worked already.
	config, _ := env.Config()
	c, _ := env.Client()
	var err error
	if f.remote, err = csi.Connect(ctx, config, c); err != nil {
		f.gaps = append(f.gaps, fmt.Errorf("usage and archived volumes are unknown: %w", err))
		return nil
	}
	results, failures := make([]csi.Listing, len(pools)), make([]error, len(pools))
	var reads sync.WaitGroup
	for i := range pools {
		reads.Go(func() { results[i], failures[i] = f.remote.List(ctx, &pools[i]) })
	}
	reads.Wait()
	listings := map[string]csi.Listing{}
	for i, pool := range pools {
		if failures[i] != nil {
			f.gaps = append(f.gaps, fmt.Errorf("usage and archived volumes of pool %s are unknown: %w", pool.Name, failures[i]))
			continue
		}
		listings[pool.Name] = results[i]
		for _, problem := range results[i].Problems {
			f.gaps = append(f.gaps, fmt.Errorf("pool %s: %s", pool.Name, problem))
		}
	}
	return listings
}

func printTable(w io.Writer, volumes []csi.Volume, wide bool) error {
	columns := []string{"POOL", "NAME", "CLAIM", "KIND", "SIZE", "USED", "STATE", "NODE", "AGE"}
	if !wide {
		columns = columns[:len(columns)-2]
	}
	table := output.NewTable(columns...)
	for _, v := range volumes {
		used, state := "-", v.State
		if v.UsedBytes != nil {
			used = size.Format(*v.UsedBytes)
		}
		if v.OverSize {
			state += ", over size"
		}
		table.Row([]string{
			v.Pool, v.Name, cmp.Or(v.Claim, "-"), cmp.Or(string(v.Kind), "-"), size.Format(v.SizeBytes), used, state,
			cmp.Or(v.Node, "-"), output.Age(v.CreatedAt, time.Now()),
		}[:len(columns)]...)
	}
	return table.Print(w)
}
