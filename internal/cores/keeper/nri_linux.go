package keeper

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/containerd/nri/pkg/api"
	"github.com/containerd/nri/pkg/stub"
)

// A link is one connection to the runtime. It has a stub of its own, because a
// stub that has met containerd 1.7 keeps that runtime's timeouts of zero.
//
// No link ever calls UpdateContainers, which can deadlock containerd. To move containers,
// the keeper opens a second link, and answers the Synchronize that every new link gets.
type link struct {
	hooks  hooks
	conn   net.Conn
	synced chan struct{}
	// closed ends when either side hangs up.
	closed context.Context
	hangUp context.CancelFunc

	mu      sync.Mutex
	runtime string
}

// Configure subscribes to every hook that the plugin has.
func (l *link) Configure(_ context.Context, _, runtime, version string) (api.EventMask, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.runtime = fmt.Sprintf("%.60s %.60s", runtime, version)
	return 0, nil
}

// Synchronize moves every container that is not in its place.
func (l *link) Synchronize(_ context.Context, pods []*api.PodSandbox, containers []*api.Container) ([]*api.ContainerUpdate, error) {
	updates := l.hooks.synchronize(pods, containers)
	select {
	case l.synced <- struct{}{}:
	default:
	}
	return updates, nil
}

// lasting is the plugin that sees every container come and go.
type lasting struct {
	*link
	hooks
}

// passing is the plugin that connects only to be synchronized.
type passing struct{ *link }

// RemovePodSandbox is there because a plugin must have one hook.
func (passing) RemovePodSandbox(context.Context, *api.PodSandbox) error { return nil }

// dial returns a link that has been synchronized. One that has not would stay open and hear nothing.
func dial(ctx context.Context, socket string, h hooks, lasts bool) (*link, error) {
	const patience = 20 * time.Second
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return nil, errNoNRI
	} else if err != nil {
		return nil, fmt.Errorf("connect to the container runtime's NRI: %w", err)
	}
	l := &link{hooks: h, conn: conn, synced: make(chan struct{}, 1)}
	l.closed, l.hangUp = context.WithCancel(ctx)
	name, plugin := "stowage-cores-sync", any(passing{l})
	if lasts {
		name, plugin = "stowage-cores", lasting{l, h}
		context.AfterFunc(l.closed, h.wake)
	}
	plugged, err := stub.New(plugin, stub.WithPluginName(name), stub.WithPluginIdx("50"),
		stub.WithConnection(conn), stub.WithOnClose(l.hangUp), stub.WithLogger(stubLog{}))
	if err != nil {
		l.close()
		return nil, err
	}
	failed := make(chan error, 1)
	go func() {
		if err := plugged.Start(ctx); err != nil {
			failed <- err
		}
	}()
	select {
	case <-l.synced:
		return l, nil
	case err = <-failed:
	case <-l.closed.Done():
		err = errors.New("it hung up")
	case <-time.After(patience):
		err = errors.New("it sent no list of containers")
	}
	l.close()
	return nil, fmt.Errorf("the container runtime's NRI did not take Stowage's plugin (%w); see the runtime's log", err)
}

var errNoNRI = errors.New("the container runtime offers no NRI at /run/nri/nri.sock. Core pools need containerd 1.7 or CRI-O 1.26, or later, with NRI on: " +
	`for containerd, set disable = false under [plugins."io.containerd.nri.v1.nri"] in its config.toml; for CRI-O, enable_nri = true; then restart it`)

func (l *link) up() bool { return l != nil && l.closed.Err() == nil }

// close cuts the connection, upon which the stub stops itself.
func (l *link) close() {
	if l != nil {
		l.hangUp()
		_ = l.conn.Close()
	}
}

func (l *link) runtimeName() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.runtime
}

// stubLog keeps the stub's chatter, which comes with every connection, for the debug level.
type stubLog struct{}

func (stubLog) Debugf(context.Context, string, ...any) {}

func (stubLog) Infof(_ context.Context, format string, args ...any) {
	slog.Debug(fmt.Sprintf(format, args...))
}

func (l stubLog) Warnf(ctx context.Context, format string, args ...any) {
	l.Infof(ctx, format, args...)
}

func (stubLog) Errorf(_ context.Context, format string, args ...any) {
	slog.Error(fmt.Sprintf(format, args...))
}
