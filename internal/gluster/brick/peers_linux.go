package brick

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/stowage-dev/stowage/internal/gluster/durable"
)

const (
	ledgerFile = MetaDir + "/stowage-peers.json"

	peerPatience = time.Second
	peerInterval = 3 * time.Second
	// countInterval is about the age of the youngest snapshot that is noticed.
	countInterval = 30 * time.Second
)

var errPeerBehind = errors.New("it waits for a brick to stop whose storage is older than it should be")

// peers compares ledgers with the other bricks of the set.
type peers struct {
	asked   time.Time
	counted map[int]time.Time
}

// check returns a refusal if this brick is behind. Before it serves, it also waits for a peer that is behind to stop.
// The ledger is published before anyone is asked, so that of two bricks that start together one sees the other.
func (p *peers) check(ctx context.Context, config Config, own Stamp, serving bool, publish func(*Ledger)) error {
	if serving && time.Since(p.asked) < peerInterval {
		return nil
	}
	p.asked = time.Now()
	root := config.Root()
	stored, err := readLedger(root)
	if err != nil {
		return err
	} else if stored.Behind != "" {
		return refusef("%s", stored.Behind)
	}
	publish(stored)
	ledger := stored.clone()
	var waiting error
	for _, peer := range askPeers(ctx, config) {
		count := ledger.Told[peer.Index]
		if ledger.meet(own, peer, time.Since(p.counted[peer.Index]) > countInterval) && !serving {
			waiting = fmt.Errorf("%w: %s", errPeerBehind, Name(peer.Index))
		}
		if ledger.Told[peer.Index] != count {
			p.counted[peer.Index] = time.Now()
		}
	}
	if err := writeLedger(root, stored, ledger); err != nil {
		slog.Warn("cannot store the ledger, so a rollback to about this time would go unnoticed", "cause", err)
	} else if ledger.Behind == "" {
		publish(ledger)
	}
	if ledger.Behind != "" {
		return refusef("%s", ledger.Behind)
	}
	return waiting
}

// askPeers returns the reports of the peers that answer, and have their storage.
func askPeers(ctx context.Context, config Config) (reports []Report) {
	ctx, cancel := context.WithTimeout(ctx, peerPatience)
	defer cancel()
	var mu sync.Mutex
	var asking sync.WaitGroup
	for index, address := range config.Peers {
		asking.Go(func() {
			report, err := Control{}.Report(ctx, address)
			if err == nil && report.VolumeID == config.Stamp.VolumeID && report.Index == index && report.Ledger != nil {
				mu.Lock()
				defer mu.Unlock()
				reports = append(reports, report)
			}
		})
	}
	asking.Wait()
	return reports
}

func readLedger(root string) (*Ledger, error) {
	var ledger Ledger
	if err := ignoreAbsent(readRecord(root, "ledger", ledgerFile, &ledger)); err != nil {
		return nil, err
	}
	return &ledger, nil
}

func writeLedger(root string, before, after *Ledger) error {
	old, oldErr := json.Marshal(before)
	text, err := json.Marshal(after)
	if err := errors.Join(oldErr, err); err != nil || bytes.Equal(old, text) {
		return err
	}
	return durable.Replace(filepath.Join(root, ledgerFile), text)
}
