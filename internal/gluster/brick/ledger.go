package brick

import "maps"

// Ledger lets the bricks of a set notice that one of them has gone back in time, as
// after the rollback of a snapshot. Gluster would not: nobody blames such a brick.
//
// Each brick keeps a counter for each other one, which that one remembers. A counter rises
// only once its last value is remembered, so a brick cannot catch up by running alone.
type Ledger struct {
	// Told holds this brick's counters, by the index of the brick that remembers them.
	Told map[int]int64 `json:"told,omitempty"`
	// Heard is the latest that this brick has seen of each other one.
	Heard map[int]Moment `json:"heard,omitempty"`
	// Behind is why this brick may never serve again.
	Behind string `json:"behind,omitempty"`
}

// Moment is a point in the life of a brick.
type Moment struct {
	Generation int32 `json:"generation,omitempty"`
	Count      int64 `json:"count,omitempty"`
}

func (m Moment) before(other Moment) bool {
	return m.Generation < other.Generation || m.Generation == other.Generation && m.Count < other.Count
}

// meet takes in a peer's report, and tells whether that peer is behind. With advance, this brick's counter may rise.
func (l *Ledger) meet(own Stamp, peer Report, advance bool) (peerBehind bool) {
	now, remembered := Moment{own.Generation, l.Told[peer.Index]}, peer.Ledger.Heard[own.Index]
	switch {
	case now.Generation < remembered.Generation:
		l.Behind = "it has been replaced, as " + Name(peer.Index) + " remembers; put the new storage back, or replace it again with `stowage pool replace-brick`"
	case now.before(remembered):
		l.Behind = "it is older than " + Name(peer.Index) + " remembers it, as after the rollback of a snapshot; refill it with `stowage pool replace-brick`"
	case advance && now == remembered:
		l.Told[peer.Index]++
	}
	theirs := Moment{peer.Generation, peer.Ledger.Told[own.Index]}
	if theirs.before(l.Heard[peer.Index]) {
		return true
	}
	l.Heard[peer.Index] = theirs
	return false
}

func (l *Ledger) clone() *Ledger {
	clone := &Ledger{Told: map[int]int64{}, Heard: map[int]Moment{}, Behind: l.Behind}
	maps.Copy(clone.Told, l.Told)
	maps.Copy(clone.Heard, l.Heard)
	return clone
}
