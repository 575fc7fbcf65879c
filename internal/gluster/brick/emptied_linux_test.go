package brick

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestAFewOldOrphansDoNotMakeABrickEmptied(t *testing.T) {
	for _, c := range []struct {
		orphans   int
		servedFor time.Duration
		refused   bool
	}{{2, time.Hour, false}, {2, time.Minute, true}, {maxLeftovers + 1, time.Hour, true}} {
		root := t.TempDir()
		dir := filepath.Join(root, MetaDir, "ab", "cd")
		err := os.MkdirAll(dir, 0o700)
		for i := range c.orphans {
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), nil, 0o600))
		}
		if err := errors.Join(err, os.Chtimes(dir, time.Time{}, time.Now().Add(c.servedFor))); err != nil {
			t.Fatal(err)
		}
		if err := new(handles).check(root); (err != nil) != c.refused {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}
