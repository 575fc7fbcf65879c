package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func commands(root *cobra.Command) []byte {
	var p page
	p.block("# Commands")
	p.block("`make generate` writes this page from the help texts. Every command takes the flags of [stowage](#stowage) itself.")
	p.command(root)
	return p.Bytes()
}

func (p *page) command(cmd *cobra.Command) {
	p.block("## %s", cmd.CommandPath())
	for paragraph := range strings.SplitSeq(strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short+".")), "\n\n") {
		if strings.HasPrefix(paragraph, " ") || strings.Contains(paragraph, "\n ") {
			p.block("```text\n%s\n```", paragraph)
		} else {
			p.block("%s", prose(paragraph))
		}
	}
	if cmd.Use != cmd.Name() {
		p.block("Usage: %s", code(cmd.Parent().CommandPath()+" "+cmd.Use))
	}
	p.block("```sh\n%s\n```", strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n")[1:])
	p.flags(cmd.LocalFlags())
	verbs := slices.DeleteFunc(slices.Clone(cmd.Commands()), func(verb *cobra.Command) bool { return verb.Hidden })
	if cmd.Name() == "completion" {
		return // its examples say all that its verbs would
	}
	if len(verbs) > 0 {
		p.table("Command", "Does")
	}
	for _, verb := range verbs {
		p.row(link(verb.Name(), verb.CommandPath()), prose(verb.Short))
	}
	for _, verb := range verbs {
		p.command(verb)
	}
}

func (p *page) flags(flags *pflag.FlagSet) {
	if !flags.HasAvailableFlags() {
		return
	}
	p.table("Flag", "Meaning")
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		value, usage := pflag.UnquoteUsage(flag)
		name := strings.TrimSpace("--" + flag.Name + " " + value)
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		if usage = prose(usage); !slices.Contains([]string{"", "false", "0", "0s", "[]"}, flag.DefValue) {
			usage += " (default " + code(flag.DefValue) + ")"
		}
		p.row(code(name), usage)
	})
}
