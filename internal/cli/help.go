package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

const rootLong = `Run storage on bare-metal Kubernetes.

Data goes to standard output, and progress and warnings to standard error.
The exit code is 0 when done, 1 on failure and 2 on wrong usage, unless a
command's help says otherwise.

Progress is redrawn in place on a terminal. A pipe gets one plain line for each
change, and so does a terminal under NO_COLOR or TERM=dumb. Nothing is coloured.`

const rootExample = `  # How is the cluster doing, and what needs mending?
  stowage status
  stowage doctor

  # See what replacing a disk would take
  stowage osd replace 7 --dry-run`

const completionLong = `Print the script that makes Tab complete commands, flags and the cluster's names.

A cluster that does not answer in two seconds, or within a --request-timeout on
the line, gives no names and no error.

kubectl completes "kubectl stowage" through a program on the PATH that is named
kubectl_complete-stowage. A link to this one will do:

  ln -s kubectl-stowage "$(dirname "$(command -v kubectl-stowage)")/kubectl_complete-stowage"`

var completionExamples = map[string]string{
	"bash":       "  stowage completion bash > ~/.local/share/bash-completion/completions/stowage",
	"zsh":        `  stowage completion zsh > "${fpath[1]}/_stowage"`,
	"fish":       "  stowage completion fish > ~/.config/fish/completions/stowage.fish",
	"powershell": "  stowage completion powershell | Out-String | Invoke-Expression",
}

// addHelp adds `completion`, and the help that no single noun owns.
func addHelp(root *cobra.Command) {
	root.Long, root.Example = rootLong, rootExample
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		if cmd.Name() == "completion" {
			cmd.Short, cmd.Long = "Print the completion script for a shell", completionLong
			for _, shell := range cmd.Commands() {
				shell.Example = completionExamples[shell.Name()]
			}
		}
		borrowExamples(cmd)
	}
}

// borrowExamples gives a noun that has no examples the first of each of its verbs.
func borrowExamples(noun *cobra.Command) {
	var borrowed []string
	for _, verb := range noun.Commands() {
		borrowExamples(verb)
		for line := range strings.SplitSeq(verb.Example, "\n") {
			if strings.HasPrefix(line, "  stowage ") {
				borrowed = append(borrowed, line)
				break
			}
		}
	}
	if noun.Example == "" {
		noun.Example = strings.Join(borrowed, "\n")
	}
}

// spellAsPlugin makes the examples work for someone who has only kubectl-stowage.
func spellAsPlugin(cmd *cobra.Command) {
	if cmd.Name() == "completion" {
		return // its scripts are for the program's own name
	}
	cmd.Example = strings.ReplaceAll(cmd.Example, "  stowage ", "  kubectl stowage ")
	for _, verb := range cmd.Commands() {
		spellAsPlugin(verb)
	}
}
