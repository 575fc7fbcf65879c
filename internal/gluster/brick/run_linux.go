package brick

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/settings"
)

const (
	lookInterval     = time.Second
	startInterval    = 200 * time.Millisecond
	healInfoInterval = 5 * time.Second
)

// Run is the brick role.
func Run(ctx context.Context, args []string) error {
	flags := pflag.NewFlagSet("brick", pflag.ContinueOnError)
	secretDir := flags.String("secret-dir", volfile.SecretDir, "where the brick's Secret is mounted")
	if err := flags.Parse(args); err != nil {
		return err
	}
	config, err := loadConfig(*secretDir)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", ":"+strconv.Itoa(config.ControlPort))
	if err != nil {
		return err
	}
	s := newSupervisor(config, *secretDir)
	server := &http.Server{Handler: s.desk.handler(), ReadHeaderTimeout: 10 * time.Second}
	defer server.Close()
	go func() { _ = server.Serve(listener) }() // it ends when closed
	if config.heals() {
		go s.followHeals(ctx)
	}
	s.run(ctx)
	return nil
}

// supervisor runs Gluster's processes for as long as the storage is this brick's.
type supervisor struct {
	storage        storage
	secretDir      string
	server, healer daemon
	marks          *markLifter
	pinger         pinger
	desk           *desk
	lock           *os.File

	// indexed is the size of the heal index, and verdict what Gluster last made of it.
	indexed atomic.Int64
	verdict atomic.Pointer[healInfo]
}

func newSupervisor(config Config, secretDir string) *supervisor {
	stamp, marks := config.Stamp, newMarkLifter(config.Root())
	return &supervisor{
		storage:   storage{Config: config, find: hardware.Local(settings.AllowedDevices()).Find},
		secretDir: secretDir,
		server: daemon{program: "glusterfsd", volfile: filepath.Join(secretDir, serverKey), log: marks, args: []string{
			"--volfile-id=" + stamp.Pool, "--brick-name=" + volfile.Export(stamp.Pool, stamp.Index), "--process-name=brick",
			"--log-buf-size=0", // or a repeated line is held back from markLifter
		}},
		healer: daemon{program: "glusterfs", volfile: filepath.Join(secretDir, healKey), args: []string{
			"--volfile-id=shd/" + stamp.Pool, "--process-name=glustershd",
		}},
		marks:  marks,
		pinger: pinger{config: config, secretDir: secretDir},
		desk:   newDesk(config),
	}
}

func (s *supervisor) run(ctx context.Context) {
	defer s.stop()
	for {
		wasRunning := s.server.running()
		report := s.look(ctx)
		if s.desk.post(report) {
			slog.Info("the brick's state changed", "state", report.State, "reason", report.Message)
		}
		interval := lookInterval
		if !wasRunning && s.server.running() {
			interval = startInterval
		}
		select {
		case <-ctx.Done():
			return
		case asked := <-s.desk.orders:
			asked.done <- s.obey(ctx, asked.order)
		case <-time.After(interval):
		}
	}
}

func (s *supervisor) obey(ctx context.Context, order Order) error {
	slog.Info("carrying out an order", "order", order)
	switch order {
	case OrderStamp:
		return s.storage.stamp(ctx)
	case OrderHeal:
		s.healer.stop() // it sweeps when it starts
		return nil
	}
	return fmt.Errorf("this brick's release does not know the order %q; delete its pod to upgrade it", order)
}

// look checks the storage, and starts or stops the processes to suit.
func (s *supervisor) look(ctx context.Context) Report {
	if err := s.storage.inspect(); err != nil {
		s.stop()
		if errors.Is(err, errBlank) {
			return Report{State: v1alpha1.BrickBlank, Message: err.Error()}
		}
		if _, refused := errors.AsType[refusal](err); refused {
			return Report{State: v1alpha1.BrickRefused, Message: err.Error()}
		}
		return Report{State: v1alpha1.BrickDown, Message: err.Error()}
	}
	report := Report{State: v1alpha1.BrickUp, Stamped: true}
	err := s.serve(ctx)
	if err == nil {
		report.PoolUsage, err = s.usage()
	}
	if err != nil {
		report.State, report.Message = v1alpha1.BrickDown, err.Error()
	}
	return report
}

func (s *supervisor) serve(ctx context.Context) (err error) {
	if s.lock == nil {
		if s.lock, err = lockRoot(s.storage.Root()); err != nil {
			return err
		}
	}
	if err := s.server.keep(); err != nil {
		return err
	}
	if err := s.pinger.ping(ctx); err != nil {
		slog.Debug("no answer to a ping", "error", err)
		return errors.New("glusterfsd does not answer; if that lasts, read the pod's log")
	}
	s.marks.restore(time.Now())
	if s.storage.heals() {
		return s.healer.keep()
	}
	return nil
}

func (s *supervisor) stop() {
	s.healer.stop()
	s.server.stop()
	if s.lock != nil {
		_ = s.lock.Close() // it was only read
		s.lock = nil
	}
	s.storage.release()
}

func (s *supervisor) usage() (usage v1alpha1.PoolUsage, err error) {
	root := s.storage.Root()
	if usage.CapacityBytes, usage.FreeBytes, err = room(root); err != nil {
		return usage, err
	}
	if usage.PendingHeals, err = countIndex(root); err != nil {
		return usage, err
	}
	s.indexed.Store(usage.PendingHeals)
	if verdict := s.verdict.Load(); verdict != nil {
		usage.SplitBrains = min(verdict.split, usage.PendingHeals)
		if s.storage.Stamp.Type == v1alpha1.PoolDisperse {
			usage.PendingHeals = min(verdict.pending, usage.PendingHeals)
		}
	}
	return usage, nil
}

// followHeals asks Gluster about the index only while there is something in it, because asking takes locks.
func (s *supervisor) followHeals(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(healInfoInterval):
		}
		if s.indexed.Load() == 0 {
			s.verdict.Store(nil)
		} else if verdict, err := askHealInfo(ctx, s.storage.Stamp, s.secretDir); err != nil {
			slog.Warn("cannot tell pending heals from split brains", "error", err)
			s.verdict.Store(nil)
		} else {
			s.verdict.Store(&verdict)
		}
	}
}
