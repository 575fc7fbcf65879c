package spread

import (
	"log/slog"
	"path/filepath"

	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

// slack is enough for the directories of a full volume to be made on a new set.
const slack = 1 << 20

// loan is room above a volume's quota. A file counts twice while it moves, and Gluster
// moves none to a set where the volume would have less than a tenth of its quota left.
type loan struct {
	store  volume.Store
	record volume.Record
	limit  int64
}

// raise lends enough for one file, and tells whether that is more than before.
func (l *loan) raise(bytes int64) bool {
	if l == nil {
		return false
	}
	record, err := l.store.Get(l.record.Name)
	if err != nil {
		return false
	}
	usage, err := l.store.Usage(record)
	// It goes by the volume's size, so that a pod which fills the loan gets no more.
	limit := (min(max(usage.Used, record.SizeBytes), 2*record.SizeBytes)+2*bytes)/4*5 + slack
	if err != nil || limit <= l.limit {
		return false
	}
	l.limit = limit
	return l.store.SetLimit(record, limit) == nil
}

// raiseIfFull comes before a volume's directories, which a full quota would keep off a new set.
func (l *loan) raiseIfFull() {
	if usage, err := l.store.Usage(l.record); err == nil && usage.Used+slack > l.record.SizeBytes {
		l.raise(0)
	}
}

// end takes the loan back. Failing that, the provisioner does once the operation has ended.
func (l *loan) end() {
	if l.limit == 0 {
		return
	}
	record, err := l.store.Get(l.record.Name)
	if err == nil {
		err = l.store.SetLimit(record, record.SizeBytes)
	}
	if err != nil {
		slog.Warn("cannot put a volume's limit back", "volume", l.record.Name, "cause", err)
	}
}

// lend gives a directory at the top of a quota its loan, and returns what ends that.
func (m *Mover) lend(dir *directory) (end func()) {
	record, tops := m.quotas[filepath.Join(m.Root, dir.path)]
	if !tops {
		return func() {}
	}
	dir.loan = &loan{store: m.store(), record: record}
	return dir.loan.end
}
