package soak

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
)

// A Kind is a sort of fault.
type Kind string

// The kinds of fault. A Gluster "server", "healer" and "client" are glusterfsd, the heal daemon and the FUSE client.
const (
	Reboot          Kind = "reboot"
	SwapNames       Kind = "swap-names"
	CutLink         Kind = "cut-link"
	APIOutage       Kind = "api-outage"
	Upgrade         Kind = "upgrade"
	UpgradeBricks   Kind = "upgrade-bricks"
	FullCeph        Kind = "full-ceph"
	FullBrick       Kind = "full-brick"
	PullOSD         Kind = "pull-osd"
	PullBrick       Kind = "pull-brick"
	ReplaceOSD      Kind = "replace-osd"
	ReplaceBrick    Kind = "replace-brick"
	KillOSD         Kind = "kill-osd"
	KillMon         Kind = "kill-mon"
	KillMgr         Kind = "kill-mgr"
	KillServer      Kind = "kill-server"
	KillHealer      Kind = "kill-healer"
	KillClient      Kind = "kill-client"
	KillOperator    Kind = "kill-operator"
	KillAgent       Kind = "kill-agent"
	KillBrick       Kind = "kill-brick"
	KillPlugin      Kind = "kill-plugin"
	KillProvisioner Kind = "kill-provisioner"
	KillHolder      Kind = "kill-holder"
	FreezeOSD       Kind = "freeze-osd"
	FreezeMon       Kind = "freeze-mon"
	FreezeMgr       Kind = "freeze-mgr"
	FreezeServer    Kind = "freeze-server"
	FreezeHealer    Kind = "freeze-healer"
	FreezeClient    Kind = "freeze-client"
	FreezeBrick     Kind = "freeze-brick"
	FreezeHolder    Kind = "freeze-holder"
	FreezeStowage   Kind = "freeze-stowage"
)

// weights says how often each kind is in a deck. The quick ones are there more often.
var weights = map[Kind]int{
	Reboot: 1, SwapNames: 1, CutLink: 2, APIOutage: 1, Upgrade: 1, UpgradeBricks: 1,
	FullCeph: 1, FullBrick: 2, PullOSD: 1, PullBrick: 2, ReplaceOSD: 1, ReplaceBrick: 1,
	KillOSD: 6, KillMon: 3, KillMgr: 3, KillServer: 9, KillHealer: 5, KillClient: 1,
	KillOperator: 6, KillAgent: 5, KillBrick: 6, KillPlugin: 5, KillProvisioner: 4, KillHolder: 1,
	FreezeOSD: 1, FreezeMon: 1, FreezeMgr: 1, FreezeServer: 2, FreezeHealer: 2, FreezeClient: 2,
	FreezeBrick: 2, FreezeHolder: 2, FreezeStowage: 2,
}

// roundLength is the number of faults that one node suffers before all is healed.
const roundLength = 15

// A Fault is one entry of a schedule.
type Fault struct {
	Kind Kind
	// Node is the victim of the fault's round.
	Node string
	// Draw chooses among the node's disks or processes.
	Draw int
}

func (f Fault) String() string { return fmt.Sprintf("%s on %s (draw %d)", f.Kind, f.Node, f.Draw) }

// Schedule deals count faults from shuffled decks, in rounds that each hurt one node. If kinds
// are named, a deck has each of those once. A longer schedule starts like a shorter one.
func Schedule(seed uint64, count int, nodes []string, kinds ...Kind) ([][]Fault, error) {
	deck, err := newDeck(kinds)
	if err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(seed, 0))
	nextKind, nextNode := dealer(random, deck), dealer(random, nodes)
	var faults []Fault
	var victim string
	for i := range count {
		if i%roundLength == 0 {
			victim = nextNode()
		}
		faults = append(faults, Fault{Kind: nextKind(), Node: victim, Draw: random.IntN(60)})
	}
	return slices.Collect(slices.Chunk(faults, roundLength)), nil
}

func newDeck(kinds []Kind) ([]Kind, error) {
	all := slices.Sorted(maps.Keys(weights))
	for _, kind := range kinds {
		if weights[kind] == 0 {
			return nil, fmt.Errorf("there is no fault %q: choose from %v", kind, all)
		}
	}
	if len(kinds) > 0 {
		return kinds, nil
	}
	var deck []Kind
	for _, kind := range all {
		deck = append(deck, slices.Repeat([]Kind{kind}, weights[kind])...)
	}
	return deck, nil
}

// dealer hands out every card before it repeats one.
func dealer[T any](random *rand.Rand, cards []T) func() T {
	var left []int
	return func() T {
		if len(left) == 0 {
			left = random.Perm(len(cards))
		}
		card := cards[left[0]]
		left = left[1:]
		return card
	}
}
