package spread

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/gluster/xattr"
)

// settledSource is the value of volfile.SourceAttribute when no heal is owed.
var settledSource = make([]byte, 4)

// nameSources gives every directory of the present sets a source, before any client knows of the added ones.
// It goes by the sets' own mounts, since a look through the pool's would already do the harm.
func (m *Mover) nameSources(ctx context.Context) error {
	var roots []*os.File
	defer func() { closeAll(roots) }()
	for _, set := range slices.Sorted(maps.Keys(m.Sets)) {
		if slices.Contains(m.Added, set) {
			continue
		}
		root, err := os.Open(m.Sets[set])
		if err != nil {
			return err
		}
		roots = append(roots, root)
	}
	return m.nameSourcesBelow(ctx, roots)
}

func (m *Mover) nameSourcesBelow(ctx context.Context, parents []*os.File) error {
	return eachEntry(parents[0], func(entry fs.DirEntry) error {
		if !entry.IsDir() || ctx.Err() != nil {
			return ctx.Err()
		}
		var copies []*os.File
		defer func() { closeAll(copies) }()
		for _, parent := range parents {
			if dir, err := openIn(parent, entry.Name(), entry.Name()); err == nil {
				copies = append(copies, dir)
			} else if !gone(err) {
				return err
			}
		}
		if len(copies) == 0 {
			return nil
		}
		m.note(func(r *Report) { r.Directories++ })
		err := nameSource(copies)
		if err == nil {
			err = m.nameSourcesBelow(ctx, copies)
		}
		if gone(err) {
			return nil
		}
		return err
	})
}

// nameSource makes the first copy of a directory the source, unless one is.
// It also puts Gluster's own value in place of the one that a pool of one set writes.
func nameSource(copies []*os.File) error {
	source := copies[0]
	for _, dir := range copies {
		value, err := xattr.Of(dir).Get(volfile.SourceAttribute)
		switch {
		case xattr.Unset(err):
		case err != nil || len(value) == len(settledSource):
			return err
		default:
			source = dir
		}
	}
	return xattr.Of(source).Set(volfile.SourceAttribute, settledSource)
}

// closeAll ignores errors, since nothing was written.
func closeAll(dirs []*os.File) {
	for _, dir := range dirs {
		_ = dir.Close()
	}
}
