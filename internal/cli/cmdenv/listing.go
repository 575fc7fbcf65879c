package cmdenv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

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
// A watch that has shown something outlasts an outage of the API server.
func (e *Env) List(ctx context.Context, l Listing, render func(context.Context, io.Writer) error) error {
	var (
		shown        []byte
		began, stale bool
	)
	for {
		var page bytes.Buffer
		err := render(ctx, &page)
		switch {
		case err == nil:
			if err := e.show(l, shown, page.Bytes(), stale); err != nil {
				return err
			}
			shown, began, stale = page.Bytes(), true, false
		case l.Watch && ctx.Err() != nil:
			return nil // Ctrl-C is how a watch ends
		case !began || !outage(err):
			return err
		case !stale:
			stale = true
			e.Warnf("%s; still watching", Explain(err))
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

// show prints a page that differs from the one before.
func (e *Env) show(l Listing, before, page []byte, afterOutage bool) error {
	if afterOutage {
		fmt.Fprintln(e.Err, "The API server answers again.")
	}
	if bytes.Equal(page, before) {
		return nil
	}
	if before != nil {
		_, _ = io.WriteString(e.Out, l.Format.Separator())
	}
	_, err := e.Out.Write(page)
	return err
}

// outage tells whether an error may pass with nothing done by the user.
func outage(err error) bool {
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.ErrUnexpectedEOF) || apierrors.IsServiceUnavailable(err) || apierrors.IsInternalError(err) ||
		apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err) || apierrors.IsTooManyRequests(err)
}
