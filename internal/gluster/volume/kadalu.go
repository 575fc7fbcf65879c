package volume

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// KadaluKind translates a pvtype of Kadalu's. It returns no kind for an unknown one.
func KadaluKind(pvtype string) (kind Kind, fsType string) {
	switch pvtype {
	case "subvol":
		return Directory, ""
	case "virtblock":
		return Image, "xfs"
	case "rawblock":
		return Block, ""
	}
	return "", ""
}

// CheckOrigin refuses a path that cannot be one volume of Kadalu's: deleting the volume erases all below it.
func CheckOrigin(origin string) error {
	parts := strings.Split(origin, "/")
	kind, _ := KadaluKind(parts[0])
	if !fs.ValidPath(origin) || len(origin) > 1024 || slices.Contains([]string{".", "volumes", "info", ".glusterfs"}, parts[0]) || kind != "" && len(parts) < 4 {
		return fmt.Errorf("%q is not the path of one volume inside the pool", origin)
	}
	return nil
}
