package brick

import (
	"path/filepath"
	"slices"

	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

// What Gluster keeps on a brick, beside the pool's files.
const (
	// MetaDir is Gluster's own folder in the root. No mount shows it.
	MetaDir = ".glusterfs"
	// GFIDAttribute has the UUID by which Gluster knows a file on every brick.
	GFIDAttribute = "trusted.gfid"
	// RootGFID is the same in every pool.
	RootGFID = "00000000-0000-0000-0000-000000000001"

	volumeIDAttribute = "trusted.glusterfs.volume-id"
	blamePrefix       = "trusted.afr."
	// writingAttribute counts, as a BlameAttribute does, the changes to a replica that have begun and not ended.
	writingAttribute = blamePrefix + "dirty"
	// timesAttribute has a file's times as its client gave them.
	timesAttribute = "trusted.glusterfs.mdata"
)

// HandlePath is where a brick has a file by its gfid: as a hard link, or for a directory as a symbolic one.
func HandlePath(root, gfid string) string {
	return filepath.Join(root, MetaDir, gfid[:2], gfid[2:4], gfid)
}

// indexDir has an entry, named by gfid, for each file that is noted for healing.
func indexDir(root string) string { return filepath.Join(root, MetaDir, "indices", "xattrop") }

// writingIndexDir has one for each file whose writingAttribute counts any.
func writingIndexDir(root string) string { return filepath.Join(root, MetaDir, "indices", "dirty") }

// BlameAttribute counts the changes to a file that a brick of the pool has missed.
func BlameAttribute(pool string, index int) string {
	return blamePrefix + volfile.ClientName(pool, index)
}

// Blames tells whether the value of a BlameAttribute counts any.
func Blames(counts []byte) bool {
	return slices.ContainsFunc(counts, func(b byte) bool { return b != 0 })
}
