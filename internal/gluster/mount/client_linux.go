package mount

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

const (
	restartDelay  = time.Second
	reloadPoll    = time.Second
	shutdownGrace = 10 * time.Second
)

// Client is the FUSE client of one pool.
type Client struct {
	Pool string
	// SecretDir has the files of the pool's client Secret.
	SecretDir string
	// Point is where the pool appears.
	Point string
	// Flags are further arguments for glusterfs.
	Flags []string
	// MetaLink, if set, is a symbolic link that becomes the only way to the mount's .meta directory.
	// That shows the pool's password to whoever has the root, and lets them change the client's logging.
	MetaLink string
}

// Keep holds the pool mounted until ctx ends, and starts the client again whenever it dies.
func (c Client) Keep(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := c.run(ctx); ctx.Err() == nil {
			slog.Error("the FUSE client ended, and will be started again", "pool", c.Pool, "cause", err)
		}
	}, restartDelay)
	return Detach(c.Point)
}

func (c Client) run(ctx context.Context) error {
	if err := Detach(c.Point); err != nil {
		return err
	}
	if err := os.MkdirAll(c.Point, 0o700); err != nil {
		return err
	}
	args, err := volfile.MountArgs(c.SecretDir, c.Pool)
	if err != nil {
		return err
	}
	hiding, err := c.hideMeta()
	if err != nil {
		return err
	}
	loaded := c.volfile()
	// The pool's own options come later, and so win.
	defaults := []string{"--no-daemon", "--log-file=-", "--log-level=WARNING", "--fs-display-name=stowage:" + c.Pool}
	// In the foreground, glusterfs never waits for the child that mounts for it. This has the kernel reap that.
	program := []string{"--ignore-signal=CHLD", "glusterfs"}
	client := exec.CommandContext(ctx, "env", slices.Concat(program, defaults, args, c.Flags, hiding, []string{c.Point})...)
	client.Stderr = volfile.Redact(os.Stderr)
	client.Cancel = func() error { return errors.Join(Detach(c.Point), client.Process.Signal(syscall.SIGTERM)) }
	client.WaitDelay = shutdownGrace
	if err := client.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- client.Wait() }()
	for {
		select {
		case err := <-ended:
			return err
		case <-time.After(reloadPoll):
		}
		if current := c.volfile(); current != nil && !bytes.Equal(current, loaded) {
			slog.Info("reloading the changed volfile", "pool", c.Pool)
			loaded = current
			_ = client.Process.Signal(syscall.SIGHUP) // if it has ended, the next one reads the new file
		}
	}
}

// hideMeta returns the flag that gives .meta a name which cannot be guessed. No listing shows it.
func (c Client) hideMeta() ([]string, error) {
	if c.MetaLink == "" {
		return nil, nil
	}
	name := ".meta-" + rand.Text()
	if err := os.Remove(c.MetaLink); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return []string{"--xlator-option=meta-autoload.meta-dir-name=" + name}, os.Symlink(filepath.Join(c.Point, name), c.MetaLink)
}

// volfile is nil for an External pool, whose glusterd tells its clients of changes.
func (c Client) volfile() []byte {
	text, _ := os.ReadFile(filepath.Join(c.SecretDir, volfile.ClientKey))
	return text
}
