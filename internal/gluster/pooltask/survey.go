package pooltask

import (
	"context"
	"slices"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/heal"
)

// perRequest keeps a request with the longest paths within the kernel's limit for one argument.
const perRequest = 5

// Ask has the brick at a position carry out a request.
type Ask func(ctx context.Context, index int, request Request) (Answer, error)

// Copies returns, for each file, what these bricks have of it.
func (ask Ask) Copies(ctx context.Context, bricks []int, files []heal.File) ([][]v1alpha1.FileCopy, error) {
	all := make([][]v1alpha1.FileCopy, len(files))
	for _, index := range bricks {
		var found []*v1alpha1.FileCopy
		for some := range slices.Chunk(files, perRequest) {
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
