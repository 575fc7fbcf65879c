package brick

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

const (
	healInfoInterval = 5 * time.Second
	healInfoPatience = 30 * time.Second
	// healInfoRestFactor leaves a backlog to the heal daemon for nine tenths of the time.
	healInfoRestFactor = 9
)

// countIndex counts the files that this brick has noted for healing. On a Disperse
// brick that includes those being written. A tiebreaker has one for each set in which it
// blames a brick, which it goes on doing until the first sweep after the heal.
func countIndex(root string) (count int64, err error) {
	err = walkIndex(indexDir(root), func(string) error { count++; return nil })
	return count, err
}

// walkIndex visits the gfid of each file in an index, and holds few in memory.
func walkIndex(dir string, visit func(gfid string) error) error {
	index, err := os.Open(dir)
	if err != nil {
		return ignoreAbsent(err)
	}
	defer index.Close()
	for {
		names, err := index.Readdirnames(1024)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, name := range names {
			if len(name) != len(RootGFID) {
				continue
			}
			if err := visit(name); err != nil {
				return err
			}
		}
	}
}

// healInfo is Gluster's verdict on the files in one brick's index.
type healInfo struct{ pending, split int64 }

// healInfoRest is for how long a verdict stands, which is nil after a failure. Its cost grows with the backlog.
// One that found nothing to heal is never kept, since it would hide a new backlog on a Disperse brick.
func healInfoRest(verdict *healInfo, took time.Duration) time.Duration {
	if verdict != nil && verdict.pending == 0 {
		return 0
	}
	return healInfoRestFactor * took
}

func askHealInfo(ctx context.Context, stamp Stamp, secretDir string) (healInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, healInfoPatience)
	defer cancel()
	cmd, err := glfsheal(ctx, stamp.Pool, secretDir, "info-summary", "--xml")
	if err != nil {
		return healInfo{}, err
	}
	output, err := cmd.Output()
	if err != nil {
		return healInfo{}, fmt.Errorf("glfsheal: %w: %s", err, output)
	}
	return parseHealInfo(output, volfile.Export(stamp.Pool, stamp.Index))
}

// parseHealInfo finds one brick in glfsheal's summary.
func parseHealInfo(output []byte, export string) (healInfo, error) {
	var summary struct {
		Bricks []struct {
			Name string `xml:"name"`
			// A brick that is down has "-" for these.
			Total string `xml:"totalNumberOfEntries"`
			Split string `xml:"numberOfEntriesInSplitBrain"`
		} `xml:"healInfo>bricks>brick"`
	}
	if err := xml.Unmarshal(output, &summary); err != nil {
		return healInfo{}, fmt.Errorf("read glfsheal's answer: %w", err)
	}
	for _, brick := range summary.Bricks {
		if strings.HasSuffix(brick.Name, ":"+export) {
			pending, pendingErr := strconv.ParseUint(brick.Total, 10, 63)
			split, splitErr := strconv.ParseUint(brick.Split, 10, 63)
			return healInfo{int64(pending), int64(split)}, errors.Join(pendingErr, splitErr)
		}
	}
	return healInfo{}, fmt.Errorf("glfsheal does not list this brick: %s", output)
}

// followHeals asks Gluster about the index only while there is something in it, because asking takes locks.
func (s *supervisor) followHeals(ctx context.Context, stamp Stamp) {
	var askedAt time.Time
	var took time.Duration
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(healInfoInterval):
		}
		if s.indexed.Load() == 0 || stamp.Index == volfile.Tiebreaker {
			s.verdict.Store(nil)
			took = 0
			continue
		}
		if time.Since(askedAt) < healInfoRest(s.verdict.Load(), took) {
			continue
		}
		started := time.Now()
		verdict, err := askHealInfo(ctx, stamp, s.secretDir)
		if askedAt, took = time.Now(), time.Since(started); err != nil {
			slog.Warn("cannot tell pending heals from split brains", "error", err)
			s.verdict.Store(nil)
		} else {
			s.verdict.Store(&verdict)
		}
	}
}
