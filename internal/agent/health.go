package agent

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/hardware/smart"
)

// HealthOptions say how disks are asked about their health. Without Read they are not.
type HealthOptions struct {
	Read func(context.Context, *v1alpha1.Disk) (v1alpha1.DiskHealth, error)
	// Interval is the time between questions to a disk, and Rest the least that a refresh shortens it to.
	Interval, Rest time.Duration
	// Patience is how long a disk has to answer.
	Patience time.Duration
}

// healthWatch asks the disks in the background, so that no scan waits for an answer.
type healthWatch struct {
	HealthOptions
	host hardware.Host
	// turn lets one question out at a time, which bounds the agent's memory.
	turn  chan struct{}
	disks map[diskKey]*patient
}

// diskKey has both, since two paths to a disk share its identity, and a new disk may get an old name.
type diskKey struct{ name, id string }

type patient struct {
	latest atomic.Pointer[v1alpha1.DiskHealth]
	// busy outlasts the patience where the kernel holds on to the question, so a hung disk gets no second one.
	busy    atomic.Bool
	askedAt time.Time
}

func newHealthWatch(options HealthOptions, host hardware.Host) *healthWatch {
	return &healthWatch{HealthOptions: options, host: host, turn: make(chan struct{}, 1)}
}

// mark gives each disk its last known health, and asks those that are due.
// It starts from what was published, so that a restart of the agent writes nothing.
func (w *healthWatch) mark(ctx context.Context, disks, published []v1alpha1.Disk, fresh bool) {
	present := map[diskKey]*patient{}
	for i := range disks {
		disk := &disks[i]
		if w.Read == nil || !smart.Speaks(disk) {
			continue
		}
		key := diskKey{disk.Name, disk.ID}
		p := w.disks[key]
		if p == nil {
			p = &patient{}
			p.latest.Store(healthIn(published, disk))
		}
		present[key] = p
		if since := time.Since(p.askedAt); (since > w.Interval || fresh && since > w.Rest) && p.busy.CompareAndSwap(false, true) {
			p.askedAt = time.Now()
			go w.ask(ctx, disk.DeepCopy(), p)
		}
		disk.Health = p.latest.Load().DeepCopy()
	}
	w.disks = present
}

func healthIn(published []v1alpha1.Disk, disk *v1alpha1.Disk) *v1alpha1.DiskHealth {
	for i := range published {
		if was := &published[i]; was.ID == disk.ID && (disk.ID != "" || was.Name == disk.Name) {
			return was.Health.DeepCopy()
		}
	}
	return nil
}

func (w *healthWatch) ask(ctx context.Context, disk *v1alpha1.Disk, p *patient) {
	select {
	case w.turn <- struct{}{}:
		defer func() { <-w.turn }()
	case <-ctx.Done():
		return
	}
	ctx, cancel := context.WithTimeout(ctx, w.Patience)
	defer cancel()
	type answer struct {
		health v1alpha1.DiskHealth
		err    error
	}
	answered := make(chan answer, 1)
	go func() {
		defer p.busy.Store(false)
		got := answer{err: smart.ErrAsleep}
		if !w.host.Suspended(disk) {
			got.health, got.err = w.Read(ctx, disk)
		}
		answered <- got
	}()
	var got answer
	select {
	case got = <-answered:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		got.err = errors.New("it does not answer")
	}
	p.record(got.health, got.err)
}

// record keeps the last verdict of a disk that sleeps, and the bad news of one that has stopped answering.
func (p *patient) record(health v1alpha1.DiskHealth, err error) {
	switch last := p.latest.Load(); {
	case err == nil:
		p.latest.Store(&health)
	case last.Ailing(), last != nil && errors.Is(err, smart.ErrAsleep):
	default:
		p.latest.Store(&v1alpha1.DiskHealth{State: v1alpha1.DiskUnknown, Reasons: []string{fmt.Sprintf("%.200s", err)}})
	}
}
