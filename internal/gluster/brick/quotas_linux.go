package brick

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/internal/gluster/xattr"
)

const (
	quotasPath = "/quotas"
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
		if limit, _ := xattr.At(path).Get(volume.LimitAttribute); len(limit) > 0 { // most have none
			used, _ := xattr.At(path).Get(volume.UsedAttribute) // or it has not been saved yet
			quotas = append(quotas, quota{dir, string(limit), string(used)})
			return fs.SkipDir
		}
		if dir == MetaDir || strings.Count(dir, "/")+1 == quotaDepth {
			return fs.SkipDir
		}
		return nil
	})
	return quotas, err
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
		for name, value := range map[string]string{volume.LimitAttribute: q.Limit, volume.UsedAttribute: q.Used} {
			if value == "" {
				continue
			}
			if err := ignoreAbsent(xattr.NoFollow(filepath.Join(root, q.Dir)).Set(name, []byte(value))); err != nil {
				return err
			}
		}
	}
	return syncFileSystem(root)
}
