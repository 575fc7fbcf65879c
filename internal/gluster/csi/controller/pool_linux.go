package controller

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/internal/size"
)

// promisedPercent of a pool may be given to volumes. The rest is for Gluster's own files and reserve.
const promisedPercent = 95

const roomAdvice = "ask for less, or delete volumes (see `stowage volume ls`)"

// pool keeps the records in memory, so that admitting a volume costs no I/O however many there are.
type pool struct {
	name   string
	store  volume.Store
	object atomic.Pointer[v1alpha1.StoragePool]
	// lastRound is nil until a round of upkeep has ended.
	lastRound atomic.Pointer[lastRound]

	mu          sync.Mutex
	records     map[string]volume.Record // nil until the pool has been read
	promised    int64                    // the sizes of all records, and of work under way
	total, free int64
}

func newPool(object *v1alpha1.StoragePool, root string) *pool {
	p := &pool{name: object.Name, store: volume.Store{Root: root, Layout: volume.LayoutOf(&object.Spec)}}
	p.object.Store(object)
	p.store.Pool = p.object.Load
	return p
}

func (p *pool) loaded() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.records != nil
}

func (p *pool) held() bool { return p.object.Load().Annotations[v1alpha1.HoldVolumesAnnotation] != "" }

func (p *pool) ready() error {
	switch {
	case !p.object.Load().Serving():
		return status.Errorf(codes.Unavailable, "pool %s does not serve; see `stowage pool describe %[1]s`", p.name)
	case p.held():
		return status.Errorf(codes.Unavailable, "pool %s is being adopted or imported, and its own volumes come first", p.name)
	case !p.loaded():
		return status.Errorf(codes.Unavailable, "pool %s is not mounted yet", p.name)
	}
	return nil
}

// refresh reads the pool's space, and the first time its records.
func (p *pool) refresh() error {
	total, free, err := p.store.Space()
	if err != nil {
		return err
	}
	p.mu.Lock()
	p.total, p.free = total, free
	p.mu.Unlock()
	if p.loaded() {
		return nil
	}
	// With a set out of reach, Gluster lists the others and reports no error.
	if !p.object.Load().Serving() || p.held() {
		return volume.ErrNotMounted
	}
	records, unreadable, err := p.store.List()
	if err != nil {
		return err
	}
	if len(unreadable) > 0 {
		slog.Error("some volumes get no upkeep", "pool", p.name, "cause", errors.Join(unreadable...))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.records = make(map[string]volume.Record, len(records))
	for _, record := range records {
		p.records[record.Name] = record
		p.promised += record.SizeBytes
	}
	return nil
}

func (p *pool) names() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.records))
}

func (p *pool) recall(name string) (volume.Record, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	record, known := p.records[name]
	return record, known
}

func (p *pool) remember(record volume.Record) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.promised += record.SizeBytes - p.records[record.Name].SizeBytes
	p.records[record.Name] = record
}

func (p *pool) forget(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.promised -= p.records[name].SizeBytes
	delete(p.records, name)
}

// room returns how many bytes are left to promise, or why this volume does not fit.
func (p *pool) room(record volume.Record) (int64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.roomLocked(record)
}

func (p *pool) roomLocked(record volume.Record) (int64, error) {
	existing, exists := p.records[record.Name]
	room := max(0, min(p.total/100*promisedPercent-p.promised, p.free))
	if p.store.Single {
		if !exists && p.promised > 0 {
			return 0, fmt.Errorf("pool %s holds a single volume, and has it already", p.name)
		}
		room = p.total - p.promised // its files are the volume's own
	}
	if record.Kind.IsFile() {
		room = min(room, p.setRoom())
	}
	if needed := record.SizeBytes - existing.SizeBytes; needed > room {
		return 0, fmt.Errorf("pool %s has room for %s, and the request takes %s", p.name, size.Format(room), size.Format(needed))
	}
	return room, nil
}

// setRoom is what the fullest of several sets has free. A file lives on one set, and its name decides which.
func (p *pool) setRoom() int64 {
	room := int64(math.MaxInt64)
	if object := p.object.Load(); len(object.Status.Sets) > 1 {
		for number, set := range object.Status.Sets {
			if object.SetState(number) == v1alpha1.SetOpen {
				room = min(room, set.FreeBytes)
			}
		}
	}
	return room
}

// reserve holds room for a volume to be made or to grow, until release.
func (p *pool) reserve(record volume.Record) (release func(), err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, err := p.roomLocked(record); err != nil {
		return nil, status.Errorf(codes.ResourceExhausted, "%v; %s", err, roomAdvice)
	}
	extra := max(0, record.SizeBytes-p.records[record.Name].SizeBytes)
	p.promised += extra
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.promised -= extra
	}, nil
}
