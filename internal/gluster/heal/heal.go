// Package heal finds the files of a pool that wait to be healed, and settles those whose copies disagree.
package heal

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// Policy says which copy of a file is the good one.
type Policy struct {
	Rule Rule
	// Brick is the position of the SourceBrick.
	Brick int
}

// Rule is a way to choose among copies.
type Rule string

// The rules, by Gluster's names for them.
const (
	SourceBrick Rule = "source-brick"
	BiggerFile  Rule = "bigger-file"
	LatestMtime Rule = "latest-mtime"
)

// Choose returns the brick whose copy is kept. Gluster's own rules give up when two bricks
// hold the winner, as is usual with three; so the choice is made here, and Gluster is told the brick.
func (p Policy) Choose(copies []v1alpha1.FileCopy) (int32, error) {
	if slices.ContainsFunc(copies, func(c v1alpha1.FileCopy) bool { return c.Directory && c.GFID != copies[0].GFID }) ||
		slices.ContainsFunc(copies, func(c v1alpha1.FileCopy) bool { return c.Directory != copies[0].Directory }) {
		return 0, errors.New("it is a different directory on each side, and keeping one would erase the other's files")
	}
	whole := slices.DeleteFunc(slices.Clone(copies), func(c v1alpha1.FileCopy) bool { return c.Arbiter })
	if p.Rule == SourceBrick {
		if !slices.ContainsFunc(whole, func(c v1alpha1.FileCopy) bool { return int(c.Brick) == p.Brick }) {
			return 0, fmt.Errorf("brick %d has no copy of its data", p.Brick)
		}
		return int32(p.Brick), nil
	}
	if len(whole) == 0 {
		return 0, errors.New("no brick has a copy of its data")
	}
	compare := func(a, b v1alpha1.FileCopy) int { return a.Modified.Compare(b.Modified.Time) }
	if p.Rule == BiggerFile {
		compare = func(a, b v1alpha1.FileCopy) int { return cmp.Compare(a.SizeBytes, b.SizeBytes) }
	}
	best := slices.MaxFunc(whole, compare)
	ties := slices.DeleteFunc(slices.Clone(whole), func(c v1alpha1.FileCopy) bool { return compare(c, best) != 0 })
	// Copies that tie are taken for the same only if neither blames the other.
	if len(ties) == len(whole) || best.Directory || slices.ContainsFunc(ties, func(c v1alpha1.FileCopy) bool {
		return slices.ContainsFunc(ties, func(other v1alpha1.FileCopy) bool {
			return c.GFID != other.GFID || slices.Contains(c.Blames, other.Brick)
		})
	}) {
		return 0, fmt.Errorf("%s does not tell its copies apart; name a source brick", p.Rule)
	}
	return best.Brick, nil
}

// NotSplit tells whether Gluster refused to resolve a file because there was no need.
func NotSplit(refusal string) bool { return strings.Contains(refusal, "not in split-brain") }
