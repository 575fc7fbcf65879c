package pooltask

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/stowage-dev/stowage/internal/gluster/mount"
	"github.com/stowage-dev/stowage/internal/gluster/spread"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

const (
	reportInterval = 500 * time.Millisecond
	mountPoll      = 100 * time.Millisecond
)

func (m *Move) run(ctx context.Context) error {
	password, err := os.ReadFile(PasswordFile)
	if err != nil {
		return err
	}
	m.Volume.Password = string(password)
	mover := &spread.Mover{Task: m.Task, Root: filepath.Join(RunDir, "pool"), Sets: map[int]string{}}
	// The mounts outlast a request to stop, so that the file which is moving arrives.
	mounted, unmount := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	defer running.Wait()
	defer unmount()
	keep := func(point string, graph []byte) error {
		client := mount.Client{Pool: m.Task.Pool, SecretDir: point + ".graph", Point: point, Flags: spread.MountFlags()}
		if err := errors.Join(os.MkdirAll(client.SecretDir, 0o700), os.WriteFile(filepath.Join(client.SecretDir, volfile.ClientKey), graph, 0o600)); err != nil {
			return err
		}
		running.Go(func() { _ = client.Keep(mounted) }) // the mounts end with the pod in any case
		return awaitMount(ctx, point)
	}
	for set := range m.Volume.Spec.Sets() {
		if m.Volume.Spec.StateOfSet(set, m.Volume.SetStates).Mounted() {
			mover.Sets[set] = filepath.Join(RunDir, fmt.Sprint("set-", set))
			if err := keep(mover.Sets[set], m.Volume.Set(set, volfile.SecretDir)); err != nil {
				return err
			}
		}
	}
	if err := mover.MatchRoots(); err != nil {
		return err
	}
	if err := keep(mover.Root, m.Volume.Mover(volfile.SecretDir)); err != nil {
		return err
	}
	running.Go(func() {
		mover.Run(ctx)
		unmount()
	})
	// It stays until it is stopped, for the operator to read.
	err = wait.PollUntilContextCancel(ctx, reportInterval, true, func(context.Context) (bool, error) { return false, publish(mover.Report()) })
	if ctx.Err() != nil {
		<-mounted.Done()
		return nil
	}
	return err
}

func awaitMount(ctx context.Context, point string) error {
	return wait.PollUntilContextCancel(ctx, mountPoll, true, func(context.Context) (bool, error) {
		table, err := mount.ReadTable()
		return table.Has(point), err
	})
}

func publish(report spread.Report) error {
	text, err := json.Marshal(report)
	if err != nil {
		return err
	}
	if err := os.WriteFile(ReportFile+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(ReportFile+".new", ReportFile)
}
