package brick

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/internal/gluster/xattr"
)

const (
	// These keep a Finding quick to make, and small.
	blameSample = 1000
	rootSample  = 100_000
	maxBlames   = 6
	claimsBytes = 800
)

// Look reads what some storage holds.
func (h Host) Look(request Look) (finding Finding, err error) {
	at, err := h.reach(request.Place, false)
	if errors.Is(err, errBlank) {
		return Finding{Blank: true}, nil
	} else if err != nil {
		return finding, err
	}
	defer func() { err = errors.Join(err, at.close()) }()
	if errors.Is(inspectUnstamped(at.root, Stamp{}), errBlank) {
		return Finding{Blank: true}, nil
	}
	finding.FileSystemUUID = at.fileSystemUUID
	if finding.VolumeID, err = uuidAttribute(at.root, volumeIDAttribute); err != nil {
		return finding, err
	}
	if finding.Names, err = countNames(at.root); err != nil {
		return finding, err
	}
	finding.RootBlames = blamesOn(at.root)
	var failures [5]error
	finding.Stamp, failures[0] = stampOn(at.root)
	finding.Served, failures[1] = served(at.root)
	finding.PendingHeals, failures[2] = countIndex(at.root)
	finding.Blames, failures[3] = sampleBlames(at.root)
	failures[4] = finding.readVolumes(at.root)
	return finding, errors.Join(failures[:]...)
}

func (f *Finding) readVolumes(root string) error {
	contents, err := volume.ReadBrick(root)
	f.Pool, f.Single = contents.Pool, contents.Single
	room := claimsBytes
	for _, record := range contents.Records {
		if record.State != volume.Live {
			continue
		}
		f.Volumes++
		if room -= len(record.Claim) + len(`"",`); room > 0 && record.Claim != "" {
			f.Claims = append(f.Claims, record.Claim)
		}
	}
	return err
}

// countNames goes no deeper than the volumes, so its time does not depend on what they hold.
func countNames(root string) (int, error) {
	names, err := firstNames(root, rootSample)
	if err != nil {
		return 0, err
	}
	count := len(slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, MetaDir) }))
	for _, pattern := range []string{"info/*/??/??/*.json", "subvol/??/??/*", "virtblock/??/??/*", "rawblock/??/??/*"} {
		found, _ := fs.Glob(os.DirFS(root), pattern) // the patterns are valid
		count += len(found)
	}
	return count, nil
}

func sampleBlames(root string) (names []string, err error) {
	gfids, err := firstNames(indexDir(root), blameSample)
	for _, gfid := range gfids {
		if uuid.Validate(gfid) == nil {
			names = append(names, blamesOn(HandlePath(root, gfid))...)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return names[:min(len(names), maxBlames)], err
}

// blamesOn names the bricks that a file's marks hold to be behind. One that is healed or removed meanwhile has none.
func blamesOn(file string) (names []string) {
	attributes, _ := xattr.At(file).Names()
	for _, attribute := range attributes {
		name, isBlame := strings.CutPrefix(attribute, blamePrefix)
		if !isBlame || attribute == writingAttribute {
			continue
		}
		if counts, _ := xattr.At(file).Get(attribute); Blames(counts) {
			names = append(names, name)
		}
	}
	return names[:min(len(names), maxBlames)]
}
