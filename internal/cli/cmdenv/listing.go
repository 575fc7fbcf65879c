package cmdenv

import (
	"bytes"
	"context"
	"io"
	"time"

	"github.com/spf13/pflag"

	"github.com/stowage-dev/stowage/internal/cli/output"
)

const watchInterval = 2 * time.Second

// Listing holds the flags of a command that lists something.
type Listing struct {
	Format output.Format
	Watch  bool
}

// AddFlags declares -o, Ceph's --format, and --watch.
func (l *Listing) AddFlags(flags *pflag.FlagSet) {
	l.Format.AddFlags(flags)
	flags.BoolVarP(&l.Watch, "watch", "w", false, "print the listing again whenever it changes")
}

// List prints what render writes: once, or under --watch each time that it differs.
func (e *Env) List(ctx context.Context, l Listing, render func(context.Context, io.Writer) error) error {
	var shown []byte
	for {
		var page bytes.Buffer
		if err := render(ctx, &page); err != nil {
			if l.Watch && ctx.Err() != nil {
				return nil // Ctrl-C is how a watch ends
			}
			return err
		}
		if !bytes.Equal(page.Bytes(), shown) {
			if shown != nil {
				_, _ = io.WriteString(e.Out, l.Format.Separator())
			}
			shown = page.Bytes()
			if _, err := e.Out.Write(shown); err != nil {
				return err
			}
		}
		if !l.Watch {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(watchInterval):
		}
	}
}
