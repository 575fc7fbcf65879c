package osd

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/osd"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// stallGrace lets the operator see a retried task before its old failure counts.
const stallGrace = 3 * time.Second

// follow shows the progress of some removals until all are ready or one stalls.
func follow(ctx context.Context, env *cmdenv.Env, timeout time.Duration, names []string) error {
	c, err := env.Client()
	if err != nil {
		return err
	}
	began, removals := time.Now(), make([]v1alpha1.OSDRemoval, len(names))
	meters := make([]meter, len(names))
	err = env.Await(ctx, timeout, func(ctx context.Context) (string, bool, error) {
		var working []string
		for i, name := range names {
			removals[i] = v1alpha1.OSDRemoval{}
			if err := c.Get(ctx, client.ObjectKey{Name: name}, &removals[i]); err != nil {
				return "", false, err
			}
			switch outcome, current := reconcile.Read(removals[i].Status.Conditions, removals[i].Generation); {
			case !current:
				working = append(working, fmt.Sprintf("osd.%d waits for the operator", removals[i].Spec.OSDID))
			case outcome.Condition == v1alpha1.ConditionStalled && time.Since(began) > stallGrace:
				return "", false, errors.New(outcome.Message)
			case outcome.Condition != v1alpha1.ConditionReady:
				working = append(working, meters[i].read(&removals[i], outcome))
			}
		}
		return strings.Join(working, " | "), len(working) == 0, nil
	})
	for i := range removals {
		for _, note := range removals[i].Status.Notes {
			env.Warnf("osd.%d: %s", removals[i].Spec.OSDID, note)
		}
		if outcome, _ := reconcile.Read(removals[i].Status.Conditions, removals[i].Generation); err == nil {
			fmt.Fprintln(env.Err, output.Line(outcome.Message))
		}
	}
	return err
}

// meter keeps a drain's line until its numbers change, so that a pipe gets one line for each.
type meter struct {
	message, line string
}

func (m *meter) read(removal *v1alpha1.OSDRemoval, outcome reconcile.Outcome) string {
	if outcome.Message != m.message {
		m.message, m.line = outcome.Message, progress(removal, outcome, time.Now())
	}
	return m.line
}

// progress is a removal's message and, during a drain, its bar, rate and time left.
func progress(removal *v1alpha1.OSDRemoval, outcome reconcile.Outcome, now time.Time) string {
	drain := removal.Status.Drain
	if drain == nil || outcome.Reason != osd.ReasonDraining {
		return outcome.Message
	}
	text := output.Bar(int64(drain.PGs-drain.PGsLeft), int64(drain.PGs)) + " " + outcome.Message
	if perMinute, remaining, known := osd.Pace(drain, now); known && drain.PGsLeft > 0 {
		text += fmt.Sprintf(" (%.1f a minute, %s left)", perMinute, duration.HumanDuration(remaining))
	}
	return text
}
