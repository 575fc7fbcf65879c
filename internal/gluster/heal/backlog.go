package heal

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
)

// MaxListed is how many files of one set are listed as pending, and how many as split.
const MaxListed = 1000

// maxEntry is more than any path that can be used.
const maxEntry = 16 << 10

// File is one that some copy of is behind.
type File struct {
	// Path starts with "/" at the root of the pool.
	Path string `json:"path,omitempty"`
	// GFID is Gluster's identity for a file whose path it does not know yet.
	GFID string `json:"gfid,omitempty"`
	// Split is true if Gluster can call no copy the good one.
	Split bool `json:"split_brain"`
}

// Name is the path, or else the identity.
func (f File) Name() string { return cmp.Or(f.Path, "<gfid:"+f.GFID+">") }

// Backlog is what one set has to heal, in order of name.
type Backlog struct {
	Files []File `json:"files"`
	// More is true if some were left out.
	More bool `json:"more,omitempty"`
}

// endings are what glfsheal puts after a name, with whether each means a split brain.
var endings = map[string]bool{" \n": false, " - Is possibly undergoing heal\n": false, " - Is in split-brain\n": true}

var gfidName = regexp.MustCompile(`^<gfid:([-0-9a-f]{36})>$`)

// parseEntry reports false until the text has an ending: a name goes on over its line breaks.
func parseEntry(text []byte) (File, bool) {
	for ending, split := range endings {
		name, ended := bytes.CutSuffix(text, []byte(ending))
		if ended && bytes.HasPrefix(name, []byte("/")) {
			return File{Path: string(name), Split: split}, true
		}
		if id := gfidName.FindSubmatch(name); ended && id != nil {
			return File{GFID: string(id[1]), Split: split}, true
		}
	}
	return File{}, false
}

// ReadBacklog reads what glfsheal prints, in which each brick lists the files again.
// A crafted name can pass for further entries, so each is only a claim until the bricks show its copies.
func ReadBacklog(output io.Reader) (backlog Backlog, err error) {
	files, counts := map[string]File{}, map[bool]int{}
	err = eachEntry(output, func(file File) {
		switch listed, known := files[file.Name()]; {
		case known && (listed.Split || !file.Split):
		case counts[file.Split] == MaxListed:
			backlog.More = true
		default:
			files[file.Name()] = file
			counts[file.Split]++
		}
	})
	backlog.Files = slices.SortedFunc(maps.Values(files), func(a, b File) int { return cmp.Compare(a.Name(), b.Name()) })
	return backlog, err
}

// eachEntry passes over an entry that is longer than maxEntry.
func eachEntry(output io.Reader, visit func(File)) error {
	var text []byte
	for lines := bufio.NewReaderSize(output, maxEntry); ; {
		line, err := lines.ReadSlice('\n')
		for errors.Is(err, bufio.ErrBufferFull) {
			text, line = text[:0], nil
			_, err = lines.ReadSlice('\n')
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		text = append(text, line...)
		file, whole := parseEntry(text)
		if whole && len(text) <= maxEntry {
			visit(file)
		}
		if whole || len(text) > maxEntry || !bytes.HasPrefix(text, []byte("/")) {
			text = text[:0]
		}
	}
}
