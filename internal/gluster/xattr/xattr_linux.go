package xattr

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// usualSize fits almost every value. To ask for the size first would cost a round trip to the bricks.
	usualSize = 4 << 10
	// maxSize is the kernel's limit for a value, and for a list of names.
	maxSize = 64 << 10
)

// File is one file's attributes. Its errors name the file and the attribute, and wrap the unix.Errno.
type File struct {
	path string
	get  func(path, name string, value []byte) (int, error)
	set  func(path, name string, value []byte, flags int) error
	list func(path string, names []byte) (int, error)
}

// At follows a symbolic link.
func At(path string) File { return File{path, unix.Getxattr, unix.Setxattr, unix.Listxattr} }

// NoFollow is At for a symbolic link itself, if path is one.
func NoFollow(path string) File { return File{path, unix.Lgetxattr, unix.Lsetxattr, unix.Llistxattr} }

// Of goes by an open file, whatever has become of its name.
func Of(file *os.File) File {
	return File{
		path: file.Name(),
		get:  func(_, name string, value []byte) (int, error) { return unix.Fgetxattr(int(file.Fd()), name, value) },
		set: func(_, name string, value []byte, flags int) error {
			return unix.Fsetxattr(int(file.Fd()), name, value, flags)
		},
		list: func(_ string, names []byte) (int, error) { return unix.Flistxattr(int(file.Fd()), names) },
	}
}

// Unset tells whether an error says that the file is there, and the attribute is not.
func Unset(err error) bool { return errors.Is(err, unix.ENODATA) }

// Get reads a value of any size.
func (f File) Get(name string) ([]byte, error) {
	value, err := read(func(into []byte) (int, error) { return f.get(f.path, name, into) })
	return value, f.failure("read "+name+" of", err)
}

// Text is Get for a string, which Gluster may end with a zero byte.
func (f File) Text(name string) (string, error) {
	value, err := f.Get(name)
	return strings.TrimRight(string(value), "\x00"), err
}

// Names lists the attributes that are set.
func (f File) Names() ([]string, error) {
	names, err := read(func(into []byte) (int, error) { return f.list(f.path, into) })
	return strings.FieldsFunc(string(names), func(r rune) bool { return r == 0 }), f.failure("list the attributes of", err)
}

// Set makes or replaces an attribute.
func (f File) Set(name string, value []byte) error {
	return f.failure("set "+name+" on", f.set(f.path, name, value, 0))
}

// Create is Set, but leaves an attribute that exists as it is, and fails with fs.ErrExist.
func (f File) Create(name string, value []byte) error {
	return f.failure("set "+name+" on", f.set(f.path, name, value, unix.XATTR_CREATE))
}

func read(call func(into []byte) (int, error)) ([]byte, error) {
	buffer := make([]byte, usualSize)
	n, err := call(buffer)
	if errors.Is(err, unix.ERANGE) {
		buffer = make([]byte, maxSize)
		n, err = call(buffer)
	}
	if err != nil {
		return nil, err
	}
	return buffer[:n], nil
}

func (f File) failure(op string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: f.path, Err: err}
}
