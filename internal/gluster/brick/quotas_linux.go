package brick

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

const (
	quotasPath    = "/quotas"
	usedAttribute = "trusted.gfs.squota.size"
	// quotaDepth is that of Kadalu's volumes, which lie deepest.
	quotaDepth = 4
	// askQuotas is signed by a brick that wants another's quotas, whose paths name the volumes.
	askQuotas Order = "list-quotas"
)

// quota is what no heal copies: a volume's limit, and its count of bytes.
type quota struct {
	Dir   string `json:"dir"`
	Limit string `json:"limit"`
	Used  string `json:"used"`
}

func listQuotas(root string) (quotas []quota, err error) {
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || path == root {
			return ignoreAbsent(err)
		}
		dir := strings.TrimPrefix(path, root+"/")
		if limit := textAttribute(path, volume.LimitAttribute); limit != "" {
			quotas = append(quotas, quota{dir, limit, textAttribute(path, usedAttribute)})
			return fs.SkipDir
		}
		if dir == metaDir || strings.Count(dir, "/")+1 == quotaDepth {
			return fs.SkipDir
		}
		return nil
	})
	return quotas, err
}

func ignoreAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// textAttribute is empty if the attribute cannot be read.
func textAttribute(path, name string) string {
	value := make([]byte, 32)
	n, _ := unix.Getxattr(path, name, value)
	return string(value[:max(n, 0)])
}

func fetchQuotas(ctx context.Context, config Config, from int) (quotas []quota, err error) {
	address, known := config.Peers[from]
	if !known {
		return nil, fmt.Errorf("%s is not another brick of its set", Name(from))
	}
	ctx, cancel := context.WithTimeout(ctx, healInfoPatience)
	defer cancel()
	answer, err := call(ctx, http.MethodGet, address, quotasPath, askQuotas.sign(config.OrderKey, Name(from)))
	if err == nil {
		err = json.Unmarshal(answer, &quotas)
	}
	return quotas, err
}

// writeQuotas is for a brick whose server is stopped, since a running one keeps to the count in its memory.
func writeQuotas(root string, quotas []quota) error {
	for _, q := range quotas {
		if !filepath.IsLocal(q.Dir) {
			return fmt.Errorf("%q is not a directory of the brick", q.Dir)
		}
		for name, value := range map[string]string{volume.LimitAttribute: q.Limit, usedAttribute: q.Used} {
			if value == "" {
				continue
			}
			if err := ignoreAbsent(unix.Lsetxattr(filepath.Join(root, q.Dir), name, []byte(value), 0)); err != nil {
				return fmt.Errorf("set %s on %s: %w", name, q.Dir, err)
			}
		}
	}
	return syncFileSystem(root)
}
