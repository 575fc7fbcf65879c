package osd

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stowage-dev/stowage/internal/ceph/client"
)

// forceBlocker says why an OSD may not be destroyed over Ceph's objection, or nothing if it may.
func forceBlocker(id int32, osdMap *client.OSDMap, pgs []client.PG, unfound int64) string {
	up, minSize := map[int32]bool{}, map[string]int{}
	for _, osd := range osdMap.OSDs {
		up[osd.ID] = osd.Up == 1
	}
	for _, pool := range osdMap.Pools {
		minSize[strconv.FormatInt(pool.ID, 10)] = pool.MinSize
	}
	switch {
	case up[id]:
		return "it is still up"
	case unfound > 0:
		return fmt.Sprintf("%d objects are unfound, and it may hold their only copy", unfound)
	case len(pgs) == 0 && len(osdMap.Pools) > 0:
		return "Ceph reports no PGs"
	}
	for _, pg := range pgs {
		pool, _, _ := strings.Cut(pg.ID, ".")
		need, known := minSize[pool]
		switch copies := currentCopies(pg, up); {
		case !known:
			return fmt.Sprintf("PG %s belongs to no known pool", pg.ID)
		case !pg.Is("active") || pg.Is("stale") || strings.Contains(pg.State, "unfound"):
			return fmt.Sprintf("PG %s is %s", pg.ID, pg.State)
		case slices.Contains(pg.Acting, id):
			return fmt.Sprintf("PG %s has not reported since the OSD went down", pg.ID)
		case copies < need:
			return fmt.Sprintf("PG %s has %d current copies elsewhere, and its pool needs %d", pg.ID, copies, need)
		}
	}
	return ""
}

// currentCopies counts the acting OSDs that are up and miss no object.
func currentCopies(pg client.PG, up map[int32]bool) int {
	copies := 0
	for position, osd := range pg.Acting {
		complete := slices.Contains(pg.Complete, fmt.Sprint(osd)) || slices.Contains(pg.Complete, fmt.Sprintf("%d(%d)", osd, position))
		if up[osd] && (complete || !pg.Is("degraded")) {
			copies++
		}
	}
	return copies
}
