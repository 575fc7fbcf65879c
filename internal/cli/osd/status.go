package osd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/osd"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// entry is one element of `ceph orch osd rm status`. The fields from Name on are Stowage's own.
type entry struct {
	ID               int32        `json:"osd_id"`
	Hostname         string       `json:"hostname"`
	Started          bool         `json:"started"`
	Draining         bool         `json:"draining"`
	Stopped          bool         `json:"stopped"`
	Replace          bool         `json:"replace"`
	Force            bool         `json:"force"`
	Zap              bool         `json:"zap"`
	OriginalWeight   float64      `json:"original_weight"`
	PGCount          int32        `json:"pg_count"`
	DrainStatus      string       `json:"drain_status"`
	DrainStartedAt   *metav1.Time `json:"drain_started_at"`
	DrainStoppedAt   *metav1.Time `json:"drain_stopped_at"`
	DrainDoneAt      *metav1.Time `json:"drain_done_at"`
	ProcessStartedAt metav1.Time  `json:"process_started_at"`

	Name      string               `json:"name"`
	UUID      string               `json:"osd_uuid"`
	Step      v1alpha1.RemovalStep `json:"step"`
	Condition string               `json:"condition"`
	Reason    string               `json:"reason"`
	Message   string               `json:"message"`
	Notes     []string             `json:"notes,omitempty"`

	progress string
}

func newEntry(removal *v1alpha1.OSDRemoval) entry {
	spec, status := removal.Spec, removal.Status
	outcome, _ := reconcile.Read(status.Conditions, removal.Generation)
	e := entry{
		ID: spec.OSDID, Started: removal.Started(), Stopped: status.Step == v1alpha1.StepStopped,
		Replace: spec.Action == v1alpha1.ActionReplace, Force: spec.Force, Zap: spec.Zap,
		DrainStatus: "not started", ProcessStartedAt: removal.CreationTimestamp,
		Name: removal.Name, UUID: spec.OSDUUID, Step: cmp.Or(status.Step, v1alpha1.StepPreflight),
		Condition: outcome.Condition, Reason: outcome.Reason, Message: outcome.Message, Notes: status.Notes,
		progress: progress(removal, outcome, time.Now()),
	}
	if record := status.OSD; record != nil {
		e.Hostname, e.OriginalWeight, e.DrainStatus = record.Node, float64(record.CrushWeight)/osd.WeightOne, "started"
	}
	if drain := status.Drain; drain != nil {
		e.PGCount, e.DrainStartedAt, e.DrainDoneAt = drain.PGsLeft, &drain.StartedAt, drain.DoneAt
	}
	switch {
	case e.Stopped:
		e.DrainStoppedAt = status.StepSince
	case e.DrainDoneAt != nil || status.DestroyedAt != nil:
		e.DrainStatus = "done, waiting for purge"
	case e.DrainStartedAt != nil:
		e.Draining, e.DrainStatus = true, "draining"
	}
	return e
}

func newStatus(env *cmdenv.Env) *cobra.Command {
	var listing cmdenv.Listing
	var all bool
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "List the removals and replacements in progress",
		Example: "  stowage osd rm status --watch",
		Args:    cobra.NoArgs,
	}
	listing.AddFlags(cmd.Flags())
	cmd.Flags().BoolVar(&all, "all", false, "list those that have ended too")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, cluster, err := env.Cluster(cmd.Context())
		if err != nil {
			return err
		}
		return env.List(cmd.Context(), listing, func(ctx context.Context, w io.Writer) error {
			removals, err := osd.List(ctx, c, cluster.GetNamespace())
			if err != nil {
				return err
			}
			entries := []entry{}
			for _, removal := range removals {
				if e := newEntry(removal); all || !removal.Finished() || e.Condition == v1alpha1.ConditionStalled {
					entries = append(entries, e)
				}
			}
			if listing.Format.Structured() {
				return listing.Format.Encode(w, entries)
			}
			return printEntries(w, entries)
		})
	}
	return cmd
}

func printEntries(w io.Writer, entries []entry) error {
	if len(entries) == 0 {
		_, err := fmt.Fprintln(w, "No OSD is being removed or replaced. --all lists those that were.")
		return err
	}
	table := output.NewTable("OSD", "HOST", "STATE", "PGS", "REPLACE", "FORCE", "ZAP", "DRAIN STARTED AT", "STATUS")
	for _, e := range entries {
		var started string
		if e.DrainStartedAt != nil {
			started = e.DrainStartedAt.Local().Format(time.DateTime)
		}
		state := string(e.Step)
		if e.Condition == v1alpha1.ConditionStalled {
			state += " (stalled)"
		}
		table.Row(output.Dashed(fmt.Sprint(e.ID), e.Hostname, state, fmt.Sprint(e.PGCount),
			strconv.FormatBool(e.Replace), strconv.FormatBool(e.Force), strconv.FormatBool(e.Zap), started, e.progress)...)
	}
	if err := table.Print(w); err != nil {
		return err
	}
	for _, e := range entries {
		for _, note := range e.Notes {
			fmt.Fprintf(w, "osd.%d: %s\n", e.ID, output.Line(note))
		}
	}
	return nil
}
