// Package bounded reads files whose size someone else decides.
package bounded

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/stowage-dev/stowage/internal/size"
)

// ErrTooLarge says that a file goes on past its limit.
var ErrTooLarge = errors.New("larger than the limit")

// ReadFile is os.ReadFile for a file of at most limit bytes. It may be a pipe or a device that never ends.
func ReadFile(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is %w of %s", path, ErrTooLarge, size.Format(limit))
	}
	return data, err
}
