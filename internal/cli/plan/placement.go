package plan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/manifest"
)

type placementPlan struct {
	Placement   spec.Placement `json:"placement"`
	Text        string         `json:"text"`
	Hosts       []string       `json:"hosts"`
	TargetCount int            `json:"target_count"`
}

func newPlacement(env *cmdenv.Env) *cobra.Command {
	var (
		file   string
		format output.Format
	)
	cmd := &cobra.Command{
		Use:   "placement [--hosts FILE] -- TEXT",
		Short: "Show which hosts a placement matches",
		Example: `  stowage plan placement -- '3 label:mon'

  # Without a cluster.
  stowage plan placement --hosts examples/hosts.json -- 'stor-*'`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			placement, err := spec.ParsePlacement(strings.Join(args, " "))
			if err != nil {
				return err
			}
			hosts, err := readHosts(cmd.Context(), env, file)
			if err != nil {
				return err
			}
			plan := placementPlan{placement, placement.String(), placement.Match(hosts), placement.TargetCount(hosts)}
			if format.Structured() {
				return format.Encode(env.Out, plan)
			}
			table := output.NewTable("PLACEMENT", "DAEMONS", "MATCHING HOSTS")
			table.Row(output.Dashed(plan.Text, strconv.Itoa(plan.TargetCount), strings.Join(plan.Hosts, ","))...)
			return table.Print(env.Out)
		},
	}
	cmd.Flags().StringVar(&file, "hosts", "", "`file` with the JSON of host ls, or - for standard input (default: the live cluster)")
	format.AddFlags(cmd.Flags())
	return cmd
}

func readHosts(ctx context.Context, env *cmdenv.Env, file string) ([]spec.Host, error) {
	if file != "" {
		return readListing(env, file, "host ls", func(host *spec.Host) (string, error) {
			if host.Hostname == "" {
				return "", errors.New("it has no hostname")
			}
			return host.Hostname, nil
		})
	}
	c, err := env.Client()
	if err != nil {
		return nil, err
	}
	listed, err := inventory.Hosts(ctx, c, "")
	return inventory.ForPlacement(listed), err
}

// readListing reads the saved output of a command that has one entry for each host. check gives an entry's host.
func readListing[T any](env *cmdenv.Env, file, command string, check func(*T) (string, error)) ([]T, error) {
	documents, err := manifest.ReadFiles(env.In, file)
	if err != nil {
		return nil, err
	}
	entries, seen := make([]T, len(documents)), map[string]bool{}
	for i, document := range documents {
		var host string
		if err = json.Unmarshal(document.JSON, &entries[i]); err == nil {
			host, err = check(&entries[i])
		}
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("the field %s cannot be a %s", mismatch.Field, mismatch.Value)
			if mismatch.Field == "" {
				err = fmt.Errorf("it is a %s", mismatch.Value)
			}
		}
		if err != nil {
			return nil, document.Wrap(fmt.Errorf("not an entry of `%s -o json`: %w", command, err))
		}
		if seen[host] {
			return nil, document.Wrap(fmt.Errorf("host %q appears twice; remove one entry", host))
		}
		seen[host] = true
	}
	return entries, nil
}
