package volfile

import (
	"path"
	"strconv"

	"github.com/google/uuid"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// BrickUUID identifies one brick of one volume, to Gluster and as the UUID of a file system made for it.
func BrickUUID(volumeID string, index int) string {
	return uuid.NewSHA1(uuid.Nil, []byte(volumeID+"/"+strconv.Itoa(index))).String()
}

// Brick is the graph that serves the directory root as a brick, or as the tiebreaker.
func (v Volume) Brick(index int, root, secretDir string) []byte {
	g := v.graph(onBrick)
	top := g.add(v.Name+"-posix", "storage/posix", options{"directory": root, "volume-id": v.ID, "glusterd-uuid": BrickUUID(v.ID, index)})
	stack := func(kind string, fixed options) { top = g.add(v.Name+"-"+path.Base(kind), kind, fixed, top) }
	if index == Tiebreaker {
		stack("features/thin-arbiter", nil)
		stack("features/locks", options{"notify-contention": "yes"})
	} else {
		if v.Spec.Type == v1alpha1.PoolArbiter && index%3 == 2 {
			stack("features/arbiter", nil)
		}
		stack("features/access-control", nil)
		stack("features/locks", nil)
		stack("features/simple-quota", options{"pass-through": "false", "cmd-from-all-client": "true"})
	}
	stack("features/upcall", nil)
	stack("performance/io-threads", nil)
	stack("features/index", options{
		"index-base":                path.Join(root, ".glusterfs/indices"),
		"xattrop-pending-watchlist": "trusted.afr." + v.Name + "-",
		"xattrop-dirty-watchlist":   "trusted.afr.dirty",
		"xattrop64-watchlist":       "trusted.ec.dirty",
	})
	export := g.add(Export(v.Name, index), "debug/io-stats", options{"volume-id": v.ID}, top)
	g.add(v.Name+"-server", "protocol/server", v.server(index, export, secretDir), export)
	return g.bytes()
}

func (v Volume) server(index int, export, secretDir string) options {
	server := v.transport(index, secretDir)
	server["transport.socket.listen-port"] = strconv.Itoa(v.Endpoints[index].Port)
	// Other clients wait for a dead node's locks until its connection is given up.
	server["transport.socket.keepalive-time"] = "10"
	server["transport.tcp-user-timeout"] = "20"
	server["auth-path"] = export
	// Without this, a client that offers no credentials is not refused.
	server["strict-auth-accept"] = "on"
	if v.Spec.TLS {
		server["auth.login."+export+".ssl-allow"] = BrickCommonName + "," + ClientCommonName
	} else {
		server["auth.login."+export+".allow"] = user
		server["auth.login."+user+".password"] = v.Password
	}
	return server
}
