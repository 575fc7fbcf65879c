package xattr

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/test/expect"
)

var must = expect.NoError

func TestEachWayReadsWhatItSet(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "file"))
	must(t, err)
	defer file.Close()
	for name, attributes := range map[string]File{"user.at": At(file.Name()), "user.nofollow": NoFollow(file.Name()), "user.of": Of(file)} {
		if _, err := attributes.Get(name); !Unset(err) || !strings.Contains(err.Error(), name+" of "+file.Name()) {
			t.Errorf("reading %s before it was set gave %v", name, err)
		}
		must(t, errors.Join(attributes.Create(name, []byte("first")), attributes.Set(name, []byte("second\x00"))))
		if err := attributes.Create(name, []byte("third")); !errors.Is(err, fs.ErrExist) {
			t.Errorf("creating %s again gave %v", name, err)
		}
		if text, err := attributes.Text(name); text != "second" {
			t.Errorf("%s is %q (error %v)", name, text, err)
		}
		if names, err := attributes.Names(); !slices.Contains(names, name) || slices.Contains(names, "") {
			t.Errorf("the names are %q (error %v)", names, err)
		}
	}
}

func TestNoFollowStaysAtALink(t *testing.T) {
	dir, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	must(t, errors.Join(os.Symlink(dir, link), At(link).Set("user.note", []byte("kept"))))
	if value, err := NoFollow(link).Get("user.note"); !Unset(err) {
		t.Errorf("the link has %q (error %v)", value, err)
	}
}
