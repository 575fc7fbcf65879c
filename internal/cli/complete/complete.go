// Package complete answers a shell that asks what may come next on a command line.
package complete

import (
	"context"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
)

// patience is how long a press of Tab waits for the cluster, unless the line has --request-timeout.
const patience = 2 * time.Second

// plainWord keeps out the names that a shell or a terminal would read as more than text.
var plainWord = regexp.MustCompile(`^[\pL\pN_./:=@+-]+$`)

// query is a command line up to the cursor.
type query struct {
	env *cmdenv.Env
	// args are the arguments before word, which is being typed.
	args []string
	word string
}

// source lists what can stand in one place.
type source func(context.Context, query) ([]string, error)

// Attach gives every command and flag under root its completion.
func Attach(root *cobra.Command, env *cmdenv.Env) error {
	env.Err = io.Discard // a warning would land in the middle of the user's line
	return attach(root, "", env)
}

func attach(cmd *cobra.Command, path string, env *cmdenv.Env) (err error) {
	if cmd.ValidArgsFunction == nil && !slices.Contains(takeFiles, path) {
		cmd.ValidArgsFunction = forArguments(env, arguments[path], strings.Contains(cmd.Use, "..."))
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if err == nil {
			err = cmd.RegisterFlagCompletionFunc(flag.Name, forFlag(env, path, flag))
		}
	})
	for _, verb := range cmd.Commands() {
		if err == nil {
			err = attach(verb, strings.TrimSpace(path+" "+verb.Name()), env)
		}
	}
	return err
}

func forArguments(env *cmdenv.Env, places []source, lastRepeats bool) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, word string) ([]string, cobra.ShellCompDirective) {
		at, given := len(args), []string(nil)
		if last := len(places) - 1; lastRepeats && last >= 0 && at > last {
			at, given = last, args[last:]
		}
		if at >= len(places) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return offer(ask(cmd, places[at], query{env, args, word}), "", word, given)
	}
}

func forFlag(env *cmdenv.Env, path string, flag *pflag.Flag) cobra.CompletionFunc {
	from := flagValues[path+" --"+flag.Name]
	if from == nil {
		from = flagValues["--"+flag.Name]
	}
	switch placeholder, _ := pflag.UnquoteUsage(flag); {
	case placeholder == "file":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	case flag.Name == "sysroot":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case from == nil:
		return cobra.NoFileCompletions
	}
	return func(cmd *cobra.Command, args []string, word string) ([]string, cobra.ShellCompDirective) {
		var before string
		if flag.Value.Type() == "stringSlice" {
			before = word[:strings.LastIndex(word, ",")+1]
		}
		word = word[len(before):]
		return offer(ask(cmd, from, query{env, args, word}), before, word, strings.Split(before, ","))
	}
}

// ask gives nothing if the cluster fails or is slow. Discovery and credential plugins heed no context, so it does not wait for them.
func ask(cmd *cobra.Command, from source, q query) []string {
	limit := patience
	if given, err := cmd.Flags().GetDuration("request-timeout"); err == nil && given > 0 && cmd.Flags().Changed("request-timeout") {
		limit = given
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), limit)
	defer cancel()
	answer := make(chan []string, 1)
	go func() {
		names, _ := from(ctx, q)
		answer <- names
	}()
	select {
	case names := <-answer:
		return names
	case <-ctx.Done():
		return nil
	}
}

// offer keeps the names that go on from word and are not yet given.
func offer(names []string, before, word string, given []string) ([]string, cobra.ShellCompDirective) {
	var offered []string
	directive := cobra.ShellCompDirectiveNoFileComp
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if !strings.HasPrefix(name, word) || !plainWord.MatchString(name) || slices.Contains(given, name) {
			continue
		}
		offered = append(offered, before+name)
		if strings.HasSuffix(name, ":") || strings.HasSuffix(name, "=") {
			directive |= cobra.ShellCompDirectiveNoSpace
		}
	}
	return offered, directive
}
