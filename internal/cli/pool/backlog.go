package pool

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/gluster/operation"
	"github.com/stowage-dev/stowage/internal/gluster/pooltask"
	"github.com/stowage-dev/stowage/internal/settings"
)

// unhealed is the files of a pool that wait to be healed.
type unhealed struct {
	volumes    []volumeHeals
	incomplete bool
}

// volumeHeals has no volume for the pool's own files, and for those whose path is not known yet.
type volumeHeals struct {
	Volume       string     `json:"volume"`
	Claim        string     `json:"claim,omitempty"`
	PendingHeals int        `json:"pending_heals"`
	SplitBrains  int        `json:"split_brains"`
	Files        []fileHeal `json:"files"`
}

type fileHeal struct {
	Set int `json:"set"`
	pooltask.Finding
}

// survey asks the bricks of the sets whose status shows a backlog, or of all.
func survey(ctx context.Context, env *cmdenv.Env, c client.Client, p *v1alpha1.StoragePool, all bool) (found unhealed, err error) {
	var files []fileHeal
	for set, status := range p.Status.Sets {
		up := slices.DeleteFunc(operation.BricksOfSet(&p.Spec, set), func(index int) bool { return p.Status.Bricks[index].State != v1alpha1.BrickUp })
		if len(up) == 0 || status.PendingHeals == 0 && !all {
			continue
		}
		ask, err := askBricks(ctx, env, c, p)
		if err != nil {
			return found, err
		}
		findings, more, err := ask.Survey(ctx, up)
		if err != nil {
			return found, err
		}
		found.incomplete = found.incomplete || more
		for _, finding := range findings {
			files = append(files, fileHeal{set, finding})
		}
	}
	if len(files) == 0 {
		return found, nil
	}
	owners, err := operation.OwnersOf(ctx, c, p)
	found.volumes = byVolume(files, owners)
	return found, err
}

func askBricks(ctx context.Context, env *cmdenv.Env, c client.Client, p *v1alpha1.StoragePool) (pooltask.Ask, error) {
	config, err := env.Config()
	if err != nil {
		return nil, err
	}
	installed, err := settings.Find(ctx, c)
	return operation.Cluster{Live: c, Settings: installed, Exec: operation.ExecWith(config)}.AskBricks(p), err
}

func byVolume(files []fileHeal, owners operation.Owners) []volumeHeals {
	volumes := map[string]volumeHeals{}
	for _, file := range files {
		name, claim := owners.Of(file.Path)
		v := volumes[name]
		v.Volume, v.Claim, v.Files = name, claim, append(v.Files, file)
		if v.PendingHeals++; file.Split {
			v.SplitBrains++
		}
		volumes[name] = v
	}
	return slices.SortedFunc(maps.Values(volumes), func(a, b volumeHeals) int { return cmp.Compare(a.Volume, b.Volume) })
}

// print names the files in split brain, and in a wide listing the others too.
func (b unhealed) print(w io.Writer, format output.Format) error {
	if len(b.volumes) == 0 {
		return nil
	}
	volumes, files, named := output.NewTable("VOLUME", "CLAIM", "PENDING", "SPLIT BRAIN"), output.NewTable("FILE", "SET", "STATE", "BRICK", "COPY"), false
	for _, v := range b.volumes {
		volumes.Row(output.Dashed(v.Volume, v.Claim, strconv.Itoa(v.PendingHeals), strconv.Itoa(v.SplitBrains))...)
		for _, file := range v.Files {
			if !file.Split && format == output.Wide {
				files.Row(output.Dashed(file.Name(), strconv.Itoa(file.Set), "pending", "", "")...)
			}
			for _, c := range file.Copies {
				files.Row(file.Name(), strconv.Itoa(file.Set), "split brain", fmt.Sprint(c.Brick), operation.DescribeCopy(c))
			}
			named = named || file.Split || format == output.Wide
		}
	}
	fmt.Fprintln(w)
	err := volumes.Print(w)
	if err == nil && named {
		fmt.Fprintln(w)
		err = files.Print(w)
	}
	if b.incomplete {
		fmt.Fprintln(w, "\nThere are more files than are listed.")
	}
	return err
}
