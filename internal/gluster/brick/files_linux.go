package brick

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/internal/bounded"
)

// maxRecord bounds each file that we keep on a brick.
const maxRecord = 64 << 10

// readRecord decodes one of those files. Storage with a damaged one is refused.
func readRecord(root, what, name string, record any) error {
	text, err := bounded.ReadFile(filepath.Join(root, name), maxRecord)
	if err == nil {
		err = json.Unmarshal(text, record)
	} else if !errors.Is(err, bounded.ErrTooLarge) {
		return err
	}
	if err != nil {
		return refusef("its %s, %s, is damaged (%w); check the file system", what, name, err)
	}
	return nil
}

// firstNames returns up to n of a directory's names, and none if it is absent.
func firstNames(dir string, n int) ([]string, error) {
	file, err := os.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := file.Readdirnames(n)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return names, err
}

func syncFileSystem(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(unix.Syncfs(int(dir.Fd())), dir.Close())
}

func room(root string) (capacity, free int64, err error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(root, &stat); err != nil {
		return 0, 0, fmt.Errorf("measure %s: %w", root, err)
	}
	return int64(stat.Blocks) * stat.Frsize, int64(stat.Bavail) * stat.Frsize, nil
}

func ignoreAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
