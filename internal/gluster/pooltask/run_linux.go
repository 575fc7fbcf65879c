package pooltask

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/heal"
	"github.com/stowage-dev/stowage/internal/gluster/spread"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

const censusStretch = 3 * time.Second

// Run is the role. Its one argument is a Request.
func Run(ctx context.Context, args []string) error {
	if len(args) != 1 {
		return errors.New("a pool's task takes one argument, which the operator makes")
	}
	var request Request
	if err := json.Unmarshal([]byte(args[0]), &request); err != nil {
		return fmt.Errorf("read the request: %w", err)
	}
	if request.Move != nil {
		return request.Move.run(ctx)
	}
	answer, err := request.Answer(ctx, volfile.SecretDir)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(answer)
}

// Answer carries a request out on the brick that has this Secret.
func (r Request) Answer(ctx context.Context, secretDir string) (answer Answer, err error) {
	local, err := brick.OpenLocal(secretDir)
	if err != nil {
		return answer, err
	}
	healer := heal.Brick{Local: local}
	switch {
	case r.CensusFrom != nil:
		answer.Census, err = spread.Count(local.Root(), *r.CensusFrom, time.Now().Add(censusStretch))
	case r.Backlog:
		answer.Backlog, err = healer.List(ctx)
	case r.Keep != nil:
		answer.Refusal, err = healer.Keep(ctx, *r.Keep)
	case r.Copies != nil:
		for _, file := range r.Copies {
			own, err := healer.Copy(file)
			if err != nil {
				return answer, err
			}
			answer.Copies = append(answer.Copies, own)
		}
	default:
		err = errors.New("this brick's release does not know the request")
	}
	return answer, err
}
