package pooltask

import (
	"context"
	"path"
	"slices"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/heal"
)

// perRequest is the bytes of names in a request. Escaped, they are within the kernel's limit for one argument.
const perRequest = 16 << 10

// Ask has the brick at a position carry out a request.
type Ask func(ctx context.Context, index int, request Request) (Answer, error)

// Copies returns, for each file, what these bricks have of it.
func (ask Ask) Copies(ctx context.Context, bricks []int, files []heal.File) ([][]v1alpha1.FileCopy, error) {
	all := make([][]v1alpha1.FileCopy, len(files))
	for _, index := range bricks {
		var found []*v1alpha1.FileCopy
		for _, some := range batches(files) {
			answer, err := ask(ctx, index, Request{Copies: some})
			if err != nil {
				return nil, err
			}
			found = append(found, answer.Copies...)
		}
		for i, own := range found {
			if own != nil {
				all[i] = append(all[i], *own)
			}
		}
	}
	return all, nil
}

func batches(files []heal.File) (all [][]heal.File) {
	size := perRequest
	for _, file := range files {
		if size += len(file.Name()) + 32; size > perRequest {
			all, size = append(all, nil), len(file.Name())
		}
		all[len(all)-1] = append(all[len(all)-1], file)
	}
	return all
}

// Finding is a file that waits to be healed.
type Finding struct {
	heal.File
	// Copies are those of a file in split brain.
	Copies []v1alpha1.FileCopy `json:"copies,omitempty"`
}

// Survey lists what a set has to heal, through those of its bricks that are up, and tells whether there is more.
func (ask Ask) Survey(ctx context.Context, bricks []int) (findings []Finding, more bool, err error) {
	answer, err := ask(ctx, bricks[0], Request{Backlog: true})
	if err != nil {
		return nil, false, err
	}
	// If each side made a file of one name, Gluster calls the directory split, and the file only pending.
	split := map[string]bool{}
	for _, file := range answer.Backlog.Files {
		split[file.Name()] = file.Split
	}
	var suspects []heal.File
	for _, file := range answer.Backlog.Files {
		if file.Split || split[path.Dir(file.Path)] {
			suspects = append(suspects, file)
		} else {
			findings = append(findings, Finding{File: file})
		}
	}
	copies, err := ask.Copies(ctx, bricks, suspects)
	if err != nil {
		return nil, false, err
	}
	for i, file := range suspects {
		if slices.ContainsFunc(copies[i], func(c v1alpha1.FileCopy) bool { return c.GFID != copies[i][0].GFID }) {
			split[file.Name()], split[path.Dir(file.Path)] = true, false
		}
	}
	for i, file := range suspects {
		if file.Split = split[file.Name()]; !file.Split {
			copies[i] = nil
		}
		findings = append(findings, Finding{file, copies[i]})
	}
	return findings, answer.Backlog.More, nil
}
