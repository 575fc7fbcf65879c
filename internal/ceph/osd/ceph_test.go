package osd

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/test/faults"
)

const (
	testFSID = "6e908def-1174-45e2-a9c4-145dba26bdda"
	zeroUUID = "00000000-0000-0000-0000-000000000000"
	diskSize = 100 << 30
	// oddWeight is no round number, so that a restore must be exact.
	oddWeight = 6401.0 / WeightOne
)

// fakeCeph is a small model of Ceph, for running thousands of passes with faults
// in between. The lab runs the same steps against the real one.
type fakeCeph struct {
	osds    map[int32]*fakeOSD
	size    int
	usedKB  int64
	unfound int64
	// pgState, if set, is that of every PG.
	pgState string
	// oneAtATime makes it unsafe to stop two OSDs together.
	oneAtATime bool
	// stuck keeps every PG where it is.
	stuck   bool
	process *faults.Process
	// changes lists the commands that changed something, and harm those that must never have been sent.
	changes, harm []string
}

type fakeOSD struct {
	UUID, Host     string
	Up, In         bool
	Weight         float64
	InCrush, Freed bool // Freed is destroyed
	PGs            int
	noOut          bool
	bytes          int64
	device, db     string
}

func newUUID(n int) string { return fmt.Sprintf("%08x-0000-4000-8000-000000000000", n+1) }

func (c *fakeCeph) add(host, uuid, device string) int32 {
	id := int32(0)
	for c.osds[id] != nil {
		id++
	}
	c.osds[id] = &fakeOSD{UUID: uuid, Host: host, Up: true, In: true, Weight: oddWeight, InCrush: true, PGs: 2, bytes: diskSize, device: device}
	return id
}

// recover moves one PG off each OSD that should have none, where three hosts are left to take it.
func (c *fakeCeph) recover() {
	hosts := map[string]bool{}
	for _, osd := range c.osds {
		if osd.Up && osd.In && osd.Weight > 0 {
			hosts[osd.Host] = true
		}
	}
	for _, osd := range c.osds {
		if osd.In && osd.Weight > 0 && osd.InCrush {
			osd.PGs = 2
		} else if osd.PGs > 0 && len(hosts) >= c.size && !c.stuck {
			osd.PGs--
		}
	}
}

func (c *fakeCeph) Run(_ context.Context, args ...string) ([]byte, error) {
	command, isQuery := strings.CutSuffix(strings.Join(args, " "), " --format json")
	if isQuery {
		return json.Marshal(c.answer(command, lastID(command)))
	}
	if strings.HasPrefix(command, "osd ok-to-stop") {
		if len(args) > 3 && c.oneAtATime {
			return nil, &client.Error{Args: args, Code: client.CodeBusy, Stderr: "PGs would become inactive"}
		}
		return nil, nil
	}
	return nil, c.process.Write(func() error { return c.change(args) })
}

func lastID(command string) int32 {
	id, _ := strconv.Atoi(command[strings.LastIndexAny(command, " .")+1:])
	return int32(id)
}

func (c *fakeCeph) change(args []string) error {
	verb, operands := args[1], args[2:]
	if verb == "crush" {
		verb, operands = args[2], args[3:]
	}
	if strings.HasSuffix(verb, "set-group") {
		for _, name := range operands[1:] {
			c.osds[lastID(name)].noOut = verb == "set-group"
		}
		return nil
	}
	id := lastID(operands[0])
	osd, forced := c.osds[id], slices.Contains(args, "--force")
	switch verb {
	case "out", "in":
		osd.In = verb == "in"
	case "down":
		osd.Up = false
	case "reweight":
		osd.Weight, _ = strconv.ParseFloat(operands[1], 64)
	case "rm":
		osd.InCrush, osd.Weight = false, 0
	case "destroy", "purge":
		if osd.Up || osd.PGs > 0 && !forced {
			return &client.Error{Args: args, Code: client.CodeBusy, Stderr: "it is up or has PGs"}
		}
		if verb == "purge" && !osd.Freed {
			c.harm = append(c.harm, "purged an OSD that was not destroyed")
		}
		if osd.Freed, osd.UUID = true, zeroUUID; verb == "purge" {
			delete(c.osds, id)
		}
	default:
		c.harm = append(c.harm, "unknown command "+verb)
	}
	c.changes = append(c.changes, strings.Join(args, " "))
	return nil
}

func (c *fakeCeph) answer(command string, id int32) any {
	type object = map[string]any // only the shape of Ceph's envelopes
	switch strings.TrimRight(command, " .0123456789") {
	case "osd dump":
		return c.osdMap()
	case "osd df tree":
		return object{"nodes": c.tree()}
	case "osd crush rule dump":
		return hostRule
	case "osd metadata":
		return c.metadata()
	case "df":
		return object{"pools": []object{{"id": 1, "stats": object{"bytes_used": c.usedKB << 10 * int64(len(c.osds))}}}}
	case "osd safe-to-destroy":
		if c.osds[id].PGs > 0 {
			return object{"active": []int32{id}}
		}
		return object{"safe_to_destroy": []int32{id}}
	case "pg ls-by-osd osd":
		return object{"pg_ready": true, "pg_stats": make([]client.PG, c.osds[id].PGs)}
	case "pg dump pgs_brief":
		up := slices.DeleteFunc(slices.Sorted(maps.Keys(c.osds)), func(id int32) bool { return !c.osds[id].Up })
		return object{"pg_ready": true, "pg_stats": []client.PG{{ID: "1.0", State: cmp.Or(c.pgState, "active+clean"), Acting: up[:min(len(up), c.size)]}}}
	case "pg ls degraded":
		return object{"pg_ready": true}
	case "status":
		return object{"pgmap": client.PGSummary{Unfound: c.unfound}}
	}
	c.harm = append(c.harm, "unknown command "+command)
	return nil
}

var hostRule = []client.Rule{{Steps: []client.RuleStep{{Op: "take", Item: "default"}, {Op: "chooseleaf_firstn", Type: "host"}, {Op: "emit"}}}}

func bit(on bool) int {
	if on {
		return 1
	}
	return 0
}

func (c *fakeCeph) osdMap() *client.OSDMap {
	osdMap := &client.OSDMap{FSID: testFSID, NearFullRatio: 0.85, Pools: []client.Pool{{ID: 1, Name: "data", Size: c.size, MinSize: 2}}}
	for _, id := range slices.Sorted(maps.Keys(c.osds)) {
		osd := c.osds[id]
		entry := client.OSD{ID: id, UUID: osd.UUID, Up: bit(osd.Up), In: bit(osd.In)}
		if osd.Freed {
			entry.State = []string{"destroyed"}
		}
		if osd.noOut {
			entry.State = append(entry.State, "noout")
		}
		osdMap.OSDs = append(osdMap.OSDs, entry)
	}
	return osdMap
}

func (c *fakeCeph) tree() []client.CrushNode {
	nodes := []client.CrushNode{{ID: -1, Name: "default", Type: "root"}}
	for _, id := range slices.Sorted(maps.Keys(c.osds)) {
		osd := c.osds[id]
		if !osd.InCrush {
			continue
		}
		host := slices.IndexFunc(nodes, func(n client.CrushNode) bool { return n.Name == osd.Host })
		if host < 0 {
			host = len(nodes)
			nodes = append(nodes, client.CrushNode{ID: int32(-1 - host), Name: osd.Host, Type: "host"})
			nodes[0].Children = append(nodes[0].Children, nodes[host].ID)
		}
		nodes[host].Children = append(nodes[host].Children, id)
		leaf := client.CrushNode{ID: id, Name: fmt.Sprint("osd.", id), Type: "osd", Class: "hdd", Weight: osd.Weight}
		if osd.Up && osd.In {
			leaf.KB, leaf.KBUsed, leaf.KBData = osd.bytes>>10, c.usedKB, c.usedKB
		}
		nodes = append(nodes, leaf)
	}
	return nodes
}

func (c *fakeCeph) metadata() []client.Metadata {
	var all []client.Metadata
	for _, id := range slices.Sorted(maps.Keys(c.osds)) {
		osd := c.osds[id]
		all = append(all, client.Metadata{ID: id, Hostname: osd.Host, DataDevices: osd.device, DBDevices: osd.db, DataBytes: osd.bytes, Rotational: "1"})
	}
	return all
}
