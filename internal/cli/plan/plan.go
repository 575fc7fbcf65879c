// Package plan has the commands that say what would happen, and why. Given files, they need no cluster.
package plan

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/internal/ceph/drivegroup"
	"github.com/stowage-dev/stowage/internal/ceph/service"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	groupcli "github.com/stowage-dev/stowage/internal/cli/drivegroup"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/manifest"
)

// New returns `plan`. Others are its further verbs.
func New(env *cmdenv.Env, others ...*cobra.Command) *cobra.Command {
	return cmdenv.Group("plan", "Say what a spec would do, and why", append(others, newSpec(env), newPlacement(env), newDisks(env))...)
}

func newSpec(env *cmdenv.Env) *cobra.Command {
	var (
		files  []string
		format output.Format
	)
	cmd := &cobra.Command{
		Use:     "spec -f FILE",
		Short:   "Check specs, and print them as Ceph would export them",
		Example: "  stowage plan spec -f examples/drive-groups.yaml -o json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			specs, err := readSpecs(env, files)
			if err != nil {
				return err
			}
			for _, s := range specs {
				warnUnsupported(env, s)
			}
			if format == output.JSON || format == output.JSONPretty {
				return format.Encode(env.Out, specs)
			}
			return printSpecs(env, specs)
		},
	}
	cmdenv.AddFiles(cmd.Flags(), &files)
	format.AddFlags(cmd.Flags())
	return cmd
}

// printSpecs writes YAML documents, which is how people read specs and how `apply` takes them back.
func printSpecs(env *cmdenv.Env, specs []spec.Service) error {
	format := output.YAML
	for i, s := range specs {
		var text strings.Builder
		if i > 0 {
			text.WriteString(format.Separator())
		}
		if err := format.Encode(&text, s); err != nil {
			return err
		}
		if _, err := fmt.Fprint(env.Out, output.Text(text.String())); err != nil {
			return err
		}
	}
	return nil
}

// readSpecs reads Ceph specs, and DriveGroups as the specs that they stand for.
func readSpecs(env *cmdenv.Env, files []string) ([]spec.Service, error) {
	if len(files) == 0 {
		return nil, cmdenv.Usagef("give a file with -f, or -f - for standard input")
	}
	documents, err := manifest.ReadFiles(env.In, files...)
	if err != nil {
		return nil, err
	}
	specs := make([]spec.Service, len(documents))
	for i, document := range documents {
		if specs[i], err = readSpec(document); err != nil {
			return nil, document.Wrap(err)
		}
	}
	return specs, nil
}

func readSpec(document manifest.Document) (spec.Service, error) {
	if apiVersion, _ := document.Kind(); apiVersion == "" {
		return spec.Parse(document.JSON)
	}
	group, err := groupcli.Decode(document)
	if err != nil {
		return spec.Service{}, err
	}
	return drivegroup.Service(group), nil
}

// warnUnsupported tells whether Rook can honour the whole spec.
func warnUnsupported(env *cmdenv.Env, s spec.Service) (supported bool) {
	fields := service.Unsupported(s)
	if s.Type == spec.TypeOSD {
		fields = drivegroup.Unsupported(s)
	}
	for _, field := range fields {
		env.Warnf("%s: `stowage apply` will refuse %s", s.Name(), field)
	}
	return len(fields) == 0
}
