package glustertest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

type process struct {
	name, state string
	parent      int
}

// processes lists those of the sandbox, by id.
func processes() map[int]process {
	all := map[int]process{}
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path) // a process may end meanwhile
		var pid int
		var p process
		if _, err := fmt.Sscan(string(stat), &pid, &p.name, &p.state, &p.parent); err == nil {
			p.name = strings.Trim(p.name, "()")
			all[pid] = p
		}
	}
	return all
}

// HasZombie tells whether a process with this name has a child that has ended and was not reaped.
func HasZombie(parent string) bool {
	all := processes()
	for _, p := range all {
		if p.state == "Z" && all[p.parent].name == parent {
			return true
		}
	}
	return false
}
