package cores

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cores/isolate"
)

// NewIsolate returns `isolate`. Its flags end at the command.
func NewIsolate(env *cmdenv.Env) *cobra.Command {
	cmd := newIsolate(env, false)
	cmd.Flags().SetInterspersed(false)
	cmd.Example = `  # In a container that requested exclusive cores
  stowage isolate --pool exclusive my-server --port 80

  # In a pod on the shared pool: only its cores in socket 1
  stowage isolate --pool shared --socket-id 1 my-worker`
	return cmd
}

func newIsolate(env *cmdenv.Env, asCMK bool) *cobra.Command {
	request := isolate.Request{AsCMK: asCMK, File: v1alpha1.CoresFile}
	cmd := &cobra.Command{
		Use:   "isolate --pool POOL [flags] COMMAND [--] [ARGUMENT...]",
		Short: "Run a command, inside a container, on part of the cores that it was given",
		Long: `Run a command, inside a container, on part of the cores that it was given.

Signals and the exit code are passed on. From an exclusive pool the command
takes $` + isolate.CountVariable + ` cores, or else all. It finds its CPUs in
$` + isolate.AssignedVariable + `, and in CMK's variables.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			// CMK's form has -- between the command and its arguments.
			if cmd.ArgsLenAtDash() < 0 && len(args) > 1 && args[1] == "--" {
				args = slices.Delete(args, 1, 2)
			}
			request.Command = args
			if err := request.Check(); err != nil {
				return cmdenv.Usagef("%w", err)
			}
			code, err := isolate.Run(cmd.Context(), request, func(why error) { env.Warnf("%v; waiting up to %s", why, request.MaxWait) })
			if code == 0 {
				return nil
			}
			return &cmdenv.ExitError{Code: code, Err: err}
		},
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&request.Pool), "pool", "", "exclusive, exclusive-non-isolcpus, shared or infra")
	flags.IntVar(&request.Socket, "socket-id", isolate.AnySocket, "use only cores of this socket; -1 for any")
	flags.BoolVar(&request.NoAffinity, "no-affinity", false, "only set the variables, for a program that pins its own threads")
	flags.DurationVar(&request.MaxWait, "max-wait", 30*time.Second, "how long to wait if the container's real CPUs are not those that it was given; 0 fails at once")
	flags.String("conf-dir", "", "accepted for CMK's sake")
	flags.Lookup("conf-dir").Hidden = true
	return cmd
}

// successors says what does the work of CMK's other commands.
var successors = map[string][]string{
	"`stowage cores init`":     {"cluster-init", "init", "discover", "install", "webhook", "reconfigure", "reconfigure_setup", "reaffinitize"},
	"`stowage cores describe`": {"describe", "node-report", "reconcile"},
	"`stowage cores rm`":       {"uninstall"},
}

// NewCMK returns the program as CMK's pods call it. There, flags may follow the command, up to the --.
func NewCMK(env *cmdenv.Env) *cobra.Command {
	root := cmdenv.Group("cmk", "Stowage, under the name that CMK's pods call", newIsolate(env, true))
	root.CompletionOptions.DisableDefaultCmd = true
	for successor, verbs := range successors {
		for _, verb := range verbs {
			root.AddCommand(&cobra.Command{
				Use: verb, Hidden: true, DisableFlagParsing: true,
				RunE: func(*cobra.Command, []string) error {
					return cmdenv.Usagef("this is Stowage, which offers only `cmk isolate`; %s does the work of %s, from outside the pod", successor, verb)
				},
			})
		}
	}
	return root
}
