package brick

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/internal/bounded"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/internal/gluster/xattr"
)

const (
	// liftDelay lets the refused heal end, since its last step writes the mark again.
	liftDelay = time.Second
	// restoreDelay outlasts the sweep that would put the mark back.
	restoreDelay = 15 * time.Minute
	// liftedDir has a note for each mark that may need restoring.
	liftedDir = MetaDir + "/stowage-lifted"
)

var refusedHeal = regexp.MustCompile(`^\[[^]]+\] E (?:\[MSGID: \d+\] )?\[[^]]+:server4_removexattr_resume\] \S+ (.+): removal of namespace is not allowed`)

var gfidPath = regexp.MustCompile(`^<gfid:([0-9a-f]{4}[-0-9a-f]{32})>$`)

// markLifter lets the directory at the top of a quota heal.
//
// To heal a directory's metadata, Gluster removes every attribute of the stale
// copy and then sets the good copy's. A brick refuses to remove the quota's mark,
// so the heal fails for ever, and after an outage on each brick no copy is good.
// Only the stale brick can cure that, and its log is the only place where it learns
// that it is stale. It takes the mark off, and the next heal succeeds and puts it back.
type markLifter struct {
	root string

	mu  sync.Mutex
	due map[string]bool
}

func newMarkLifter(root string) *markLifter { return &markLifter{root: root, due: map[string]bool{}} }

// heed takes one message of the server's log. Only its start can be believed, since it may name anyone's file.
func (m *markLifter) heed(message []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if dir := m.refused(message); dir != "" && !m.due[dir] {
		m.due[dir] = true
		time.AfterFunc(liftDelay, func() { m.lift(dir) })
	}
}

// refused returns the directory whose heal a message refuses, if it is such a one.
func (m *markLifter) refused(message []byte) string {
	found := refusedHeal.FindSubmatch(message)
	if found == nil {
		return ""
	}
	if id := gfidPath.FindStringSubmatch(string(found[1])); id != nil {
		return HandlePath(m.root, id[1])
	}
	return filepath.Join(m.root, filepath.Clean("/"+string(found[1])))
}

// lift takes a mark off. It first leaves a note on the brick, so that no restart forgets to restore it.
func (m *markLifter) lift(dir string) {
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.due, dir)
	}()
	if _, err := xattr.At(dir).Get(volume.MarkAttribute); err != nil {
		return // it is gone, or has no mark
	}
	// A heal matters more than a quota, so a brick too full for the note goes on.
	if err := m.note(dir); err != nil {
		slog.Warn("cannot note a lifted quota mark, which only a heal will now restore", "directory", dir, "cause", err)
	}
	if err := unix.Removexattr(dir, volume.MarkAttribute); err != nil {
		slog.Warn("cannot let a volume's directory heal", "directory", dir, "cause", err)
		return
	}
	slog.Info("lifted a quota's mark, so that its directory can heal", "directory", dir)
}

func (m *markLifter) note(dir string) error {
	// The log's name may lead through a link, which its owner could later point elsewhere.
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	inside, err := filepath.Rel(m.root, resolved)
	if err != nil {
		return err
	}
	notes := filepath.Join(m.root, liftedDir)
	if err := os.MkdirAll(notes, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(notes, fmt.Sprintf("%.16x", sha256.Sum256([]byte(inside)))), []byte(inside), 0o600)
}

// restore puts back the marks that were lifted long ago, in case no heal was owed after all.
func (m *markLifter) restore(now time.Time) {
	notes := filepath.Join(m.root, liftedDir)
	entries, _ := os.ReadDir(notes) // there is none until a mark is lifted
	for _, entry := range entries {
		note := filepath.Join(notes, entry.Name())
		if info, err := entry.Info(); err != nil || now.Sub(info.ModTime()) < restoreDelay {
			continue
		}
		inside, err := bounded.ReadFile(note, maxRecord)
		if err == nil && len(inside) > 0 {
			err = xattr.At(filepath.Join(m.root, string(inside))).Create(volume.MarkAttribute, []byte("true"))
		}
		if markIsBack, gone := errors.Is(err, unix.EEXIST), errors.Is(err, unix.ENOENT); err == nil || markIsBack || gone {
			_ = os.Remove(note) // or it is done again
		}
	}
}
