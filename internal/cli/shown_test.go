package cli_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/shlex"

	"github.com/stowage-dev/stowage/test/clitest"
)

var (
	// invocation is the program where a shell would take it for a command, and the rest of the line.
	invocation = regexp.MustCompile(`(?m)(?:^\s*(?:\$ )?|(?:&&|\|\|?|;) )(?:kubectl |(?:\./)?bin/)?stowage (.*)$`)
	// placeholder is a word of a synopsis, such as FILE or [HOST...].
	placeholder = regexp.MustCompile(`^[(\[]|^[A-Z]{2,}\b|\.\.\.|…`)
	verbLike    = regexp.MustCompile(`^[a-z][a-z-]*$`)
)

// commandsIn gives the arguments of each stowage command in a piece of shell.
func commandsIn(t *testing.T, script string) (commands [][]string) {
	t.Helper()
	for _, match := range invocation.FindAllStringSubmatch(strings.ReplaceAll(script, "\\\n", " "), -1) {
		args, err := shlex.Split(match[1])
		if err != nil {
			t.Errorf("%s: %v", match[0], err)
		}
		if end := slices.IndexFunc(args, func(arg string) bool { return strings.IndexAny(strings.TrimPrefix(arg, "2"), "|&;<>") == 0 }); end >= 0 {
			commands = append(commands, commandsIn(t, strings.Join(args[end:], " "))...)
			args = args[:end]
		}
		commands = append(commands, args)
	}
	return commands
}

// withoutACluster moves to a folder that holds only the examples, and gives the repository's.
func withoutACluster(t *testing.T) string {
	t.Helper()
	repository, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBERNETES_SERVICE_HOST", "") // or a test in a pod would find that pod's cluster
	t.Chdir(t.TempDir())
	if err := os.CopyFS("examples", os.DirFS(filepath.Join(repository, "examples"))); err != nil {
		t.Fatal(err)
	}
	return repository
}

// try runs a command as far as it gets with no cluster. It may stop only for want of one, or of a file of the reader's.
func try(t *testing.T, args []string) error {
	t.Helper()
	if slices.ContainsFunc(args, placeholder.MatchString) {
		return checkNames(args)
	}
	if slices.ContainsFunc(args, actsOnThisMachine) {
		return parse(args)
	}
	result := clitest.CLI{}.Run(t, args...)
	said := result.Stderr + result.Stdout
	readersFile := strings.Contains(said, "no such file") && !strings.Contains(said, "examples/") || slices.Contains(args, "-") && !strings.Contains(said, "--help`")
	if result.Code == 0 || strings.Contains(said, "no kubeconfig found") || readersFile {
		return nil
	}
	return fmt.Errorf("exit %d: %s", result.Code, said)
}

func actsOnThisMachine(arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return slices.Contains([]string{"isolate", "ui", "--sysroot", "--kubeconfig", "--context"}, name)
}

func parse(args []string) error {
	cmd, rest, err := newRoot().Find(args)
	if err == nil {
		err = cmd.ParseFlags(rest)
	}
	if err != nil {
		return err
	}
	return errors.Join(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
}

// checkNames is all that can be asked of a synopsis or a mention: its command and its flags exist.
func checkNames(args []string) error {
	cmd, rest, err := newRoot().Find(args)
	if err != nil {
		return err
	}
	if len(rest) > 0 && cmd.HasSubCommands() && verbLike.MatchString(rest[0]) && rest[0] != "help" {
		return fmt.Errorf("%s has no command %s", cmd.CommandPath(), rest[0])
	}
	cmd.InitDefaultHelpFlag()
	for _, arg := range rest {
		arg, _, _ = strings.Cut(strings.Trim(arg, "[]()"), "=")
		if arg == "--" {
			break
		}
		long, isLong := strings.CutPrefix(arg, "--")
		if isLong && cmd.Flags().Lookup(long) == nil || len(arg) == 2 && arg[0] == '-' && verbLike.MatchString(arg[1:]) && cmd.Flags().ShorthandLookup(arg[1:]) == nil {
			return fmt.Errorf("%s has no flag %s", cmd.CommandPath(), arg)
		}
	}
	return nil
}

func TestAWrongCommandInTheDocsWouldBeFound(t *testing.T) {
	withoutACluster(t)
	for _, line := range []string{
		"stowage pool lst", "$ stowage ps --host n1", "kubectl stowage osd rm seven", "stowage ls | sort && stowage host drain",
		"stowage install --namespace kadalu", "stowage plan spec -f examples/none.yaml", "stowage ps [HOST] [--nope]", "stowage ui --port many",
	} {
		if !slices.ContainsFunc(commandsIn(t, line), func(args []string) bool { return try(t, args) != nil }) {
			t.Errorf("%s passes", line)
		}
	}
}
