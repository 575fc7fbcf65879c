package brick

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

var errNotUp = errors.New("the brick is not up")

func (s *supervisor) obey(ctx context.Context, order Order) error {
	slog.Info("carrying out an order", "order", order)
	switch verb, indexes := order.Split(); {
	case order == OrderStamp && s.desk.current().State == v1alpha1.BrickRefused:
		return errors.New(s.desk.current().Message)
	case order == OrderStamp:
		return s.storage.stamp(ctx)
	case order == OrderHeal:
		s.healer.stop() // it sweeps when it starts
		return nil
	case !s.server.running():
		return errNotUp
	case verb == OrderVouch:
		return vouch(s.storage.Root(), s.storage.Stamp, indexes)
	case verb == OrderMark && len(indexes) == 1:
		return mark(s.storage.Root(), s.storage.Stamp, indexes[0])
	case verb == OrderQuotas && len(indexes) == 1:
		return s.takeQuotas(ctx, indexes[0])
	}
	return fmt.Errorf("this brick's release does not know the order %q; upgrade it with `stowage pool set --restart`", order)
}

func (s *supervisor) takeQuotas(ctx context.Context, from int) error {
	quotas, err := fetchQuotas(ctx, s.storage.Config, from)
	if err != nil || len(quotas) == 0 {
		return err
	}
	s.server.stop()
	s.quietSince = time.Now()
	return writeQuotas(s.storage.Root(), quotas)
}
