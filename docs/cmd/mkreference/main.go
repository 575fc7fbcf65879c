// Command mkreference writes the reference of commands and of resources into a folder.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/stowage-dev/stowage/deploy/crds"
	"github.com/stowage-dev/stowage/internal/cli"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("usage: mkreference FOLDER")
	}
	definitions, err := crds.All()
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(args[0], "commands.md"), commands(cli.NewRoot(cmdenv.New(nil, io.Discard, io.Discard))), 0o600),
		os.WriteFile(filepath.Join(args[0], "resources.md"), resources(definitions), 0o600),
	)
}
