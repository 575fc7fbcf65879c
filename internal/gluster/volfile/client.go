package volfile

import (
	"fmt"
	"maps"
	"path"
	"strconv"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// Client is the graph of a mount.
func (v Volume) Client(secretDir string) []byte {
	g := v.graph(onClient)
	top := g.add(v.Name+"-utime", "features/utime", nil, v.addDistributor(g, secretDir))
	for _, layer := range layers {
		if v.option(layer.option) == "on" {
			top = g.add(v.Name+"-"+path.Base(layer.kind), layer.kind, layer.fixed, top)
		}
	}
	g.add(v.Name, "debug/io-stats", options{"volume-id": v.ID}, top)
	return g.bytes()
}

// Heal is the graph of a heal daemon for one set, which must have more than one brick.
func (v Volume) Heal(set int, secretDir string) []byte {
	g := v.graph(onHealer)
	healer := options{"iam-self-heal-daemon": "yes", "self-heal-daemon": "on"}
	if v.Spec.Type == v1alpha1.PoolDisperse {
		// It refuses to start with less than a minute. The option has been checked.
		seconds, _ := strconv.Atoi(v.option(healTimeout))
		healer["heal-timeout"] = strconv.Itoa(max(seconds, 60))
	} else {
		// Without these the daemon runs, reports nothing and heals nothing.
		maps.Copy(healer, options{"data-self-heal": "on", "metadata-self-heal": "on", "entry-self-heal": "on"})
	}
	g.add("glustershd", "debug/io-stats", nil, v.addSet(g, set, secretDir, healer))
	return g.bytes()
}

// HealInfo is the graph through which glfsheal looks at one set.
func (v Volume) HealInfo(set int, secretDir string) []byte {
	g := v.graph(onClient)
	g.add(v.Name, "debug/io-stats", nil, v.addSet(g, set, secretDir, options{}))
	return g.bytes()
}

// addSet adds a set's connections and the translator that joins them, and returns that one's name.
// Its healer options are nil for a mount.
func (v Volume) addSet(g *graph, set int, secretDir string, healer options) string {
	size := v.Spec.SetSize()
	var children []string
	for index := set * size; index < (set+1)*size; index++ {
		children = append(children, g.add(ClientName(v.Name, index), "protocol/client", v.connection(index, secretDir)))
	}
	fixed := options{}
	maps.Copy(fixed, healer)
	switch v.Spec.Type {
	case v1alpha1.PoolReplica1:
		return children[0]
	case v1alpha1.PoolDisperse:
		fixed["redundancy"] = strconv.Itoa(int(v.Spec.Disperse.Redundancy))
		return g.add(fmt.Sprintf("%s-disperse-%d", v.Name, set), "cluster/disperse", fixed, children...)
	case v1alpha1.PoolArbiter:
		fixed["arbiter-count"] = "1"
	}
	if v.Spec.Tiebreaker != nil {
		children = append(children, g.add(TiebreakerName(v.Name, set), "protocol/client", v.connection(Tiebreaker, secretDir)))
		fixed["thin-arbiter"] = "tiebreaker:" + Export(v.Name, Tiebreaker)
	} else if healer == nil || size > 2 {
		// Two bricks have no quorum by default, and so could each take writes alone. Their healer goes
		// without, or it would not see a split brain in two copies that blame each other, and overwrite one.
		fixed["quorum-type"] = "auto"
	}
	fixed["afr-pending-xattr"] = strings.Join(children, ",")
	fixed["granular-entry-heal"] = "on"
	return g.add(fmt.Sprintf("%s-replicate-%d", v.Name, set), "cluster/replicate", fixed, children...)
}

func (v Volume) connection(index int, secretDir string) options {
	all := v.transport(index, secretDir)
	all["remote-host"] = v.Endpoints[index].Address
	all["remote-port"] = strconv.Itoa(v.Endpoints[index].Port)
	all["remote-subvolume"] = Export(v.Name, index)
	// This also ends an attempt to connect to a node that is gone.
	all["transport.tcp-user-timeout"] = v.option(pingTimeout)
	if !v.Spec.TLS {
		all["username"], all["password"] = user, v.Password
	}
	return all
}
