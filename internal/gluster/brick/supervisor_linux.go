package brick

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/settings"
)

const (
	lookInterval  = time.Second
	startInterval = 200 * time.Millisecond
)

// supervisor runs Gluster's processes for as long as the storage is this brick's.
type supervisor struct {
	storage        storage
	secretDir      string
	server, healer daemon
	marks          *markLifter
	pinger         pinger
	desk           *desk
	lock           rootLock
	peers          peers
	// quietSince is when the brick last was down, or had something to heal.
	quietSince time.Time
	// upSince is when it last was down.
	upSince time.Time

	// indexed is the size of the heal index, and verdict what Gluster last made of it.
	indexed atomic.Int64
	verdict atomic.Pointer[healInfo]
}

func newSupervisor(config Config, secretDir string) *supervisor {
	stamp, marks := config.Stamp, newMarkLifter(config.Root())
	return &supervisor{
		storage:   storage{Config: config, find: hardware.Local(settings.AllowedDevices()).Find},
		secretDir: secretDir,
		server: daemon{program: "glusterfsd", volfile: filepath.Join(secretDir, serverKey), heed: marks.heed, args: []string{
			"--volfile-id=" + stamp.Pool, "--brick-name=" + volfile.Export(stamp.Pool, stamp.Index), "--process-name=brick",
			"--log-buf-size=0", // or a repeated line is held back from markLifter
		}},
		healer: daemon{program: "glusterfs", volfile: filepath.Join(secretDir, healKey), args: []string{
			"--volfile-id=shd/" + stamp.Pool, "--process-name=glustershd",
		}},
		marks:  marks,
		pinger: pinger{config: config, secretDir: secretDir},
		desk:   newDesk(config),
		peers:  peers{counted: map[int]time.Time{}},
	}
}

func (s *supervisor) run(ctx context.Context) error {
	defer s.stop()
	// An order is answered only after the next look, so that the next report shows its effect.
	answer := func() {}
	for {
		if err := s.reload(); err != nil {
			return err
		}
		wasRunning := s.server.running()
		report := s.complete(s.look(ctx))
		if s.desk.post(report) {
			slog.Info("the brick's state changed", "state", report.State, "reason", report.Message)
		}
		answer()
		answer = func() {}
		interval := lookInterval
		if !wasRunning && s.server.running() {
			interval = startInterval
		}
		select {
		case <-ctx.Done():
			return nil
		case asked := <-s.desk.orders:
			err := s.obey(ctx, asked.order)
			answer = func() { asked.done <- err }
		case <-time.After(interval):
		}
	}
}

// reload takes up a change of layout. For other storage, the container must start again.
func (s *supervisor) reload() error {
	next, err := loadConfig(s.secretDir)
	now := &s.storage.Config
	switch {
	case err != nil, next.Stamp.VolumeID != now.Stamp.VolumeID:
		return nil // it keeps to what it was told
	case next.DiskID != now.DiskID:
		return errors.New("the brick has been given other storage")
	case next.Stamp.Type != now.Stamp.Type:
		s.healer.stop() // its set has grown
	}
	now.Stamp, now.Peers, now.Joining = next.Stamp, next.Peers, next.Joining
	return nil
}

// complete adds what every report has.
func (s *supervisor) complete(report Report) Report {
	stamp := s.storage.Stamp
	if report.Stamped {
		stamp = stamp.over(s.storage.found)
	}
	// Until Gluster has judged them, a Disperse brick's entries may be mere writes.
	judged := stamp.Type != v1alpha1.PoolDisperse || s.verdict.Load() != nil
	if report.State != v1alpha1.BrickUp || report.PendingHeals > 0 && judged || s.quietSince.IsZero() {
		s.quietSince = time.Now()
	}
	if report.State != v1alpha1.BrickUp || s.upSince.IsZero() {
		s.upSince = time.Now()
	}
	report.UpSeconds = int64(time.Since(s.upSince).Seconds())
	report.Generation, report.Revision, report.QuietSeconds = stamp.Generation, stamp.Revision, int64(time.Since(s.quietSince).Seconds())
	return report
}

// look checks the storage, and starts or stops the processes to suit.
func (s *supervisor) look(ctx context.Context) Report {
	err := s.storage.inspect()
	if err == nil {
		err = s.hold()
	}
	if err == nil {
		own := s.storage.found
		err = s.peers.check(ctx, s.storage.Config, own, s.server.running(), func(l *Ledger) { s.desk.publish(l, own.Generation) })
		if errors.Is(err, errPeerBehind) {
			return Report{State: v1alpha1.BrickDown, Stamped: true, Message: err.Error()}
		}
	}
	if err != nil {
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
	if err = s.serve(ctx); err == nil {
		report.PoolUsage, err = s.usage()
	}
	if err != nil {
		report.State, report.Message = v1alpha1.BrickDown, err.Error()
	}
	return report
}

// hold takes admitted storage for this process alone, and keeps its stamp up to date.
func (s *supervisor) hold() (err error) {
	if s.lock == nil {
		if s.lock, err = lockRoot(s.storage.Root()); err != nil {
			return err
		}
	}
	if stamp := s.storage.Stamp.over(s.storage.found); stamp != s.storage.found {
		if err := restamp(s.storage.Root(), stamp); err != nil {
			slog.Warn("cannot bring the stamp up to date", "cause", err) // a full brick must still serve
		}
	}
	return nil
}

func (s *supervisor) serve(ctx context.Context) error {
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
	s.desk.publish(nil, 0)
	s.lock.release()
	s.lock = nil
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
