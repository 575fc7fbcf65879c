package heal

import (
	"bufio"
	"cmp"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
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

// An entry goes on over the line breaks in its name, until one of these endings.
var entry = regexp.MustCompile(`(?s)^(?:(/.*?)|<gfid:([-0-9a-f]{36})>) (- Is in split-brain|- Is possibly undergoing heal|)$`)

// ReadBacklog reads what glfsheal prints, in which each brick lists the files again.
func ReadBacklog(output io.Reader) (backlog Backlog, err error) {
	files, counts := map[string]File{}, map[bool]int{}
	lines, text := bufio.NewScanner(output), ""
	for lines.Scan() {
		text += lines.Text()
		found := entry.FindStringSubmatch(text)
		if found == nil && strings.HasPrefix(text, "/") && len(text) < maxEntry {
			text += "\n"
			continue
		}
		if text = ""; found == nil {
			continue
		}
		file := File{found[1], found[2], strings.HasSuffix(found[3], "split-brain")}
		switch _, known := files[file.Name()]; {
		case known:
		case counts[file.Split] == MaxListed:
			backlog.More = true
		default:
			files[file.Name()] = file
			counts[file.Split]++
		}
	}
	backlog.Files = slices.SortedFunc(maps.Values(files), func(a, b File) int { return cmp.Compare(a.Name(), b.Name()) })
	return backlog, lines.Err()
}
