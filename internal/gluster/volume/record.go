// Package volume keeps volumes on a mounted pool. It knows nothing of Kubernetes.
//
// A volume is the directory volumes/NAME. That directory carries the quota and,
// in an extended attribute, the record; pods get only what is inside it:
//
//	data/     a directory volume's files
//	image.N   an image, in its Nth generation
//	holder.N  a file that names the node which has image.N in use
//
// A directory volume adopted from Kadalu has only its record there. Its files and its quota stay at its Origin.
//
// The record is written last and goes last, so a directory without one is a
// creation that was cut short. The pool alone is enough to rebuild its volumes.
package volume

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Kind is what a volume is made of.
type Kind string

// The kinds of volume.
const (
	// Directory is shared by any number of nodes, under a soft quota.
	Directory Kind = "Directory"
	// Image is a file that holds a file system.
	Image Kind = "Image"
	// Block is a file that pods see as a raw device.
	Block Kind = "Block"
	// WholePool is the root of a pool that has a single volume.
	WholePool Kind = "WholePool"
)

// IsFile tells whether the volume is one file, which only one node may use at a time.
func (k Kind) IsFile() bool { return k == Image || k == Block }

// State says whether a volume has been deleted with its data kept.
type State string

// The states of a volume.
const (
	Live     State = "Live"
	Archived State = "Archived"
	Retained State = "Retained"
)

// The failures that callers tell apart.
var (
	ErrNotFound = errors.New("no such volume")
	// ErrNotMounted says that a pool's mount point is a plain directory.
	ErrNotMounted = errors.New("the pool is not mounted")
	// ErrInUse says that a node holds an image, or that a source changed while it was copied.
	ErrInUse = errors.New("in use")
)

// format is the version of Record. A later one is refused, so that an old release never drops its fields.
// Only a record with an Origin needs the second.
const (
	plainFormat = 1
	format      = 2
)

// Record is all that a pool remembers about a volume.
type Record struct {
	Format    int    `json:"format"`
	Name      string `json:"name"`
	Kind      Kind   `json:"kind"`
	State     State  `json:"state"`
	SizeBytes int64  `json:"sizeBytes"`
	// FSType is the file system of an Image.
	FSType string `json:"fsType,omitempty"`
	// Claim is NAMESPACE/NAME of the claim that the volume was made for.
	Claim string `json:"claim,omitempty"`
	// Source is the ID of the volume that this one is a clone of.
	Source string `json:"source,omitempty"`
	// Origin is where Kadalu kept an adopted volume, from the root of the pool.
	Origin string `json:"origin,omitempty"`
	// Unlimited is true of an adopted directory that came without a quota.
	Unlimited bool `json:"unlimited,omitempty"`
	// Generation counts the times that an image was taken from its holder.
	Generation int `json:"generation,omitempty"`
	// Fencing is true while that is under way.
	Fencing   bool      `json:"fencing,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
	DeletedAt time.Time `json:"deletedAt,omitzero"`
}

// Report is a volume as its pool shows it now.
type Report struct {
	Record
	// UsedBytes is nil where Gluster does not count: in an External pool's directories.
	UsedBytes *int64 `json:"usedBytes,omitempty"`
	// Node holds the image.
	Node string `json:"node,omitempty"`
}

// OverSize tells whether a directory has outgrown its quota.
func (r Report) OverSize() bool {
	return r.Kind == Directory && r.UsedBytes != nil && *r.UsedBytes > r.SizeBytes
}

// ID finds a volume without a search. It is written POOL/NAME.
type ID struct{ Pool, Name string }

var plainName = regexp.MustCompile(`^[a-z0-9][-a-z0-9]{0,62}$`)

// ParseID reads an ID. Text that is none names no volume.
func ParseID(text string) (ID, error) {
	pool, name, _ := strings.Cut(text, "/")
	if !plainName.MatchString(pool) || !plainName.MatchString(name) {
		return ID{}, fmt.Errorf("%w: %q is not of the form POOL/NAME", ErrNotFound, text)
	}
	return ID{pool, name}, nil
}

func (id ID) String() string { return id.Pool + "/" + id.Name }

// NameFor turns any requested name into one that is safe in a path. A PersistentVolume's stays as it is.
func NameFor(requested string) string {
	if plainName.MatchString(requested) {
		return requested
	}
	return fmt.Sprintf("sha-%.20x", sha256.Sum256([]byte(requested)))
}
