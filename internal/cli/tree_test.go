package cli_test

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stowage-dev/stowage/internal/cli"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
)

func newRoot() *cobra.Command { return cli.NewRoot(cmdenv.New(nil, io.Discard, io.Discard)) }

// tree is a command and all below it.
func tree(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, verb := range cmd.Commands() {
		all = append(all, tree(verb)...)
	}
	return all
}

// reworded are the flags whose help differs between commands, each with what it means on all of them.
var reworded = map[string]string{
	"device":    "a disk for a brick",
	"export":    "print what could be applied, and change nothing",
	"force":     "go past a check or a question",
	"hostname":  "list only what is on the host",
	"label":     "list only what is on hosts with the label",
	"path":      "a directory for a brick",
	"port":      "the port to listen on",
	"pvc":       "a claim for a brick",
	"refresh":   "look again before listing",
	"timeout":   "how long to wait",
	"type":      "the pool's type",
	"unmanaged": "keep the service, and stop acting on it",
	"wait":      "stay until the change is complete",

	"service-name": "list only what belongs to the service",
}

func TestAFlagMeansTheSameEverywhere(t *testing.T) {
	type use struct {
		*pflag.Flag
		command string
	}
	root := newRoot()
	byName, byLetter := map[string]use{}, map[string]use{}
	for _, cmd := range tree(root) {
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if flag.Hidden {
				return // another tool's flag, which is ignored
			}
			here := use{flag, cmd.CommandPath()}
			if first, seen := byLetter[flag.Shorthand]; seen && flag.Shorthand != "" && first.Name != flag.Name {
				t.Errorf("-%s is --%s in %s, and --%s in %s", flag.Shorthand, first.Name, first.command, flag.Name, here.command)
			}
			byLetter[flag.Shorthand] = here
			switch first, seen := byName[flag.Name]; {
			case !seen:
				byName[flag.Name] = here
			case first.command == root.CommandPath():
				t.Errorf("%s hides the global --%s", here.command, flag.Name)
			case first.Shorthand != flag.Shorthand || first.NoOptDefVal != flag.NoOptDefVal:
				t.Errorf("--%s is written one way in %s, and another in %s", flag.Name, first.command, here.command)
			case reworded[flag.Name] == "" && (first.Usage != flag.Usage || first.DefValue != flag.DefValue || first.Value.Type() != flag.Value.Type()):
				t.Errorf("--%s is %q in %s, and %q in %s", flag.Name, first.Usage, first.command, flag.Usage, here.command)
			}
		})
	}
}

func TestFlagsThatBelongTogetherComeTogether(t *testing.T) {
	for _, cmd := range tree(newRoot()) {
		for flag, partner := range map[string]string{"wait": "timeout", "watch": "output", "output": "format", "filename": "in-file", "yes": "dry-run"} {
			// A flag that is always on, as --wait is for a wipe, asks for nothing.
			if found := cmd.Flags().Lookup(flag); found != nil && found.DefValue != "true" && cmd.Flags().Lookup(partner) == nil {
				t.Errorf("%s has --%s without --%s", cmd.CommandPath(), flag, partner)
			}
		}
	}
}

func TestEveryHelpTextHasExamplesThatWork(t *testing.T) {
	withoutACluster(t)
	for _, cmd := range tree(newRoot()) {
		shown := commandsIn(t, cmd.Example)
		if !slices.ContainsFunc(shown, func(args []string) bool {
			return strings.HasPrefix("stowage "+strings.Join(args, " ")+" ", cmd.CommandPath()+" ")
		}) {
			t.Errorf("the help of %s has no example of it", cmd.CommandPath())
		}
		for _, args := range shown {
			if err := try(t, args); err != nil {
				t.Errorf("the help of %s: stowage %s: %v", cmd.CommandPath(), strings.Join(args, " "), err)
			}
		}
	}
}

func TestAPluginsExamplesStartWithKubectl(t *testing.T) {
	var out strings.Builder
	if cli.Run(t.Context(), []string{"kubectl-stowage", "osd", "--help"}, nil, &out, &out); !strings.Contains(out.String(), "\n  kubectl stowage osd replace 7") {
		t.Error(&out)
	}
}
