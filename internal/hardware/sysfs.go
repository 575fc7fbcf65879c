package hardware

import (
	"io"
	"io/fs"
	"math"
	"path"
	"strconv"
	"strings"
	"unicode"
)

// The API's limits on text.
const (
	maxText = 256
	maxID   = 512
	maxPath = 4096
)

// maxAttribute is more than the kernel writes. A sysroot is anyone's files.
const maxAttribute = 1 << 20

// dir is a folder of sysfs. Attributes come and go with drivers and kernel versions, so a missing one reads as empty.
type dir struct {
	fsys fs.FS
	path string
}

func (d dir) sub(name string) dir { return dir{d.fsys, path.Join(d.path, name)} }

func (d dir) raw(name string) string {
	file, err := d.fsys.Open(path.Join(d.path, name))
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxAttribute))
	return string(data)
}

func (d dir) text(name string) string { return printable(d.raw(name), maxText) }

func (d dir) number(name string) (int64, bool) {
	n, err := strconv.ParseInt(d.text(name), 10, 64)
	return n, err == nil
}

func (d dir) flag(name string) bool { return d.text(name) == "1" }

// sectors reads a count of 512-byte units, which sysfs uses whatever the disk's block size, as bytes.
func (d dir) sectors(name string) int64 {
	n, _ := d.number(name)
	if n < 0 || n > math.MaxInt64/512 {
		return 0
	}
	return n * 512
}

func (d dir) names() []string {
	entries, _ := fs.ReadDir(d.fsys, d.path)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// follow goes through one of sysfs's links, which are relative and lead straight to a real folder.
func (d dir) follow(name string) dir {
	target, err := fs.ReadLink(d.fsys, path.Join(d.path, name))
	if err != nil {
		return d.sub(name)
	}
	return d.sub(target)
}

// upward yields the folder and those above it.
func (d dir) upward(yield func(dir) bool) {
	for strings.Contains(d.path, "/") && yield(d) {
		d.path = path.Dir(d.path)
	}
}

// printable makes text from firmware fit to publish.
func printable(text string, limit int) string {
	text = strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return -1
	}, text))
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}

// resolve follows every link in an absolute path, inside fsys. Where the path does not exist it is left as it is.
func resolve(fsys fs.FS, name string) string {
	const maxLinks = 40
	done, rest := "/", strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(done, rest[0])
		rest = rest[1:]
		target, err := fs.ReadLink(fsys, next[1:])
		if err != nil || links == maxLinks {
			done = next
			continue
		}
		links++
		if path.IsAbs(target) {
			done = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return done
}
