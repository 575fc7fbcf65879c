package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/internal/bundle"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
)

// NewBundle returns `bundle`.
func NewBundle(env *cmdenv.Env) *cobra.Command {
	var options bundle.Options
	cmd := &cobra.Command{
		Use:   "bundle [FILE]",
		Short: "Write a support archive, with no secrets in it",
		Long: `Write a support archive: doctor's findings, and the objects, events and logs of Stowage and Rook.

It reads no Secret, and takes keys, passwords, tokens and the values of
environment variables out of the rest. Names and addresses stay.`,
		Example: `  # Into stowage-bundle-DATE-TIME.tar.gz
  stowage bundle

  # Without logs, to standard output
  stowage bundle --log-lines 0 - | tar -tz`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.LogLines < 0 || options.LogPods < 0 {
				return cmdenv.Usagef("--log-lines and --log-pods cannot be negative")
			}
			write := func(w io.Writer) error { return writeBundle(cmd.Context(), env, w, options) }
			switch {
			case len(args) == 0:
				return createFile(env, time.Now().UTC().Format("stowage-bundle-20060102-150405.tar.gz"), write)
			case args[0] != "-":
				return createFile(env, args[0], write)
			case output.IsTerminal(env.Out):
				return cmdenv.Usagef("an archive is not for a terminal; name a file, or use a pipe")
			}
			return write(env.Out)
		},
	}
	cmd.Flags().Int64Var(&options.LogLines, "log-lines", 1000, "lines to keep from the end of each log; 0 for no logs")
	cmd.Flags().IntVar(&options.LogPods, "log-pods", 100, "most pods to take logs from, those in trouble first")
	return cmd
}

// createFile leaves a whole archive that only its owner can read, or nothing.
func createFile(env *cmdenv.Env, path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and is left as it is; name another file", path)
	} else if err != nil {
		return fmt.Errorf("%w; name a file in a folder that you can write to", err)
	}
	if err := errors.Join(write(file), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	_, err = fmt.Fprintln(env.Out, output.Line(path))
	return err
}

func writeBundle(ctx context.Context, env *cmdenv.Env, w io.Writer, options bundle.Options) (err error) {
	if options.State, err = observe(ctx, env); err != nil {
		return err
	}
	if options.Config, err = env.Config(); err != nil {
		return err
	}
	if options.Client, err = env.Client(); err != nil {
		return err
	}
	gaps, err := bundle.Write(ctx, w, options)
	if err != nil {
		return err
	}
	for _, gap := range gaps[:min(len(gaps), alike)] {
		env.Warnf("left out %s: %s", gap.What, gap.Why)
	}
	if len(gaps) > alike {
		env.Warnf("and %d more; the archive's %s lists them", len(gaps)-alike, bundle.IndexFile)
	}
	return nil
}
