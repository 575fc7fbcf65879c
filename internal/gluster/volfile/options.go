package volfile

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/stowage-dev/stowage/internal/suggest"
)

// process is a set of the kinds of process that an option reaches.
type process int

const (
	onBrick process = 1 << iota
	onClient
	onHealer
)

// A layer is a client's translator that an option switches on.
type layer struct {
	option, kind string
	fixed        options
}

// layers are in glusterd's order, from the bricks up.
var layers = []layer{
	// Out of order, writes leak quota and can leave a full Disperse volume unreadable.
	{"performance.write-behind", "performance/write-behind", options{"strict-write-ordering": "on"}},
	{"performance.read-ahead", "performance/read-ahead", nil},
	{"performance.readdir-ahead", "performance/readdir-ahead", nil},
	{"performance.io-cache", "performance/io-cache", nil},
	{"performance.nl-cache", "performance/nl-cache", nil},
	{"performance.open-behind", "performance/open-behind", nil},
	{"performance.quick-read", "performance/quick-read", nil},
	{"performance.stat-prefetch", "performance/md-cache", nil},
	{"performance.client-io-threads", "performance/io-threads", nil},
}

// A tunable is one key of spec.options.
type tunable struct {
	// preset is the value when the pool gives none. If it is empty too, Gluster's default holds.
	preset string
	check  func(value string) error
	// The value becomes the option key of these kinds of translator, in these processes.
	where process
	key   string
	kinds []string
}

const (
	pingTimeout = "network.ping-timeout"
	healTimeout = "cluster.heal-timeout"
)

var (
	onOff    = oneOf("on", "off")
	logLevel = oneOf("DEBUG", "INFO", "WARNING", "ERROR")
	setKinds = []string{"cluster/replicate", "cluster/disperse"}
)

var tunables = map[string]tunable{
	"performance.write-behind":      {preset: "on", check: onOff},
	"performance.read-ahead":        {preset: "off", check: onOff},
	"performance.readdir-ahead":     {preset: "off", check: onOff},
	"performance.io-cache":          {preset: "off", check: onOff},
	"performance.nl-cache":          {preset: "off", check: onOff},
	"performance.open-behind":       {preset: "off", check: onOff},
	"performance.quick-read":        {preset: "off", check: onOff},
	"performance.stat-prefetch":     {preset: "off", check: onOff},
	"performance.client-io-threads": {preset: "off", check: onOff},

	// Left out, or at 0, a client waits for a frozen brick for ever.
	pingTimeout: {"10", between(2, 300), onClient | onHealer, "ping-timeout", []string{"protocol/client"}},
	// A heal that was cut short waits this long for the next sweep.
	healTimeout: {"10", between(5, 3600), onHealer, "heal-timeout", setKinds},

	"client.event-threads":         {"", between(1, 32), onClient, "event-threads", []string{"protocol/client"}},
	"server.event-threads":         {"", between(1, 32), onBrick, "event-threads", []string{"protocol/server"}},
	"performance.io-thread-count":  {"", between(1, 64), onBrick, "thread-count", []string{"performance/io-threads"}},
	"performance.md-cache-timeout": {"", between(0, 60), onClient, "md-cache-timeout", []string{"performance/md-cache"}},
	"cluster.shd-max-threads":      {"", between(1, 64), onHealer, "shd-max-threads", setKinds},
	"cluster.read-hash-mode":       {"", between(0, 5), onClient, "read-hash-mode", []string{"cluster/replicate"}},
	"storage.reserve":              {"", between(0, 50), onBrick, "reserve", []string{"storage/posix"}},
	"storage.max-hardlinks":        {"", between(0, 65000), onBrick, "max-hardlinks", []string{"storage/posix"}},
	"diagnostics.brick-log-level":  {"WARNING", logLevel, onBrick | onHealer, "log-level", []string{"debug/io-stats"}},
	"diagnostics.client-log-level": {"", logLevel, onClient, "log-level", []string{"debug/io-stats"}},
}

// OptionNames lists the keys that spec.options may have.
func OptionNames() []string { return slices.Sorted(maps.Keys(tunables)) }

// CheckOptions refuses unknown keys and bad values. Only checked options may go into a graph.
func CheckOptions(given map[string]string) error {
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if known, ok := tunables[name]; !ok {
			problems = append(problems, fmt.Errorf("unknown option %q%s", name, suggest.Hint(name, OptionNames())))
		} else if err := known.check(given[name]); err != nil {
			problems = append(problems, fmt.Errorf("option %s is %q; %w", name, given[name], err))
		}
	}
	return errors.Join(problems...)
}

func oneOf(allowed ...string) func(string) error {
	return func(value string) error {
		if !slices.Contains(allowed, value) {
			return fmt.Errorf("use one of %s", strings.Join(allowed, ", "))
		}
		return nil
	}
}

func between(least, most int) func(string) error {
	return func(value string) error {
		// Gluster would read a leading zero as octal.
		if n, err := strconv.Atoi(value); err != nil || strconv.Itoa(n) != value || n < least || n > most {
			return fmt.Errorf("use a whole number from %d to %d", least, most)
		}
		return nil
	}
}

func (v Volume) option(name string) string {
	if value, ok := v.Spec.Options[name]; ok {
		return value
	}
	return tunables[name].preset
}

// graph starts the graph of one kind of process, with the options that reach it.
func (v Volume) graph(of process) *graph {
	g := &graph{tuned: map[string]options{}}
	for name, known := range tunables {
		value := v.option(name)
		if value == "" || known.where&of == 0 {
			continue
		}
		for _, kind := range known.kinds {
			if g.tuned[kind] == nil {
				g.tuned[kind] = options{}
			}
			g.tuned[kind][known.key] = value
		}
	}
	return g
}
