package osd

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/osd"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/size"
)

func printPlans(env *cmdenv.Env, format output.Format, plans []osd.Plan) error {
	if format.Structured() {
		if err := format.Encode(env.Out, append([]osd.Plan{}, plans...)); err != nil {
			return err
		}
	}
	for _, plan := range plans {
		if !format.Structured() && plan.OSD.ClusterFSID != "" {
			printPlan(env.Out, plan)
		}
		for _, warning := range plan.Warnings {
			env.Warnf("%s", warning)
		}
	}
	return nil
}

func printPlan(w io.Writer, plan osd.Plan) {
	line := func(label, text string) { fmt.Fprintf(w, "  %-9s %s\n", label, output.Line(text)) }
	record := plan.OSD
	fmt.Fprintf(w, "%s osd.%d on %s\n", plan.Spec.Action, plan.Spec.OSDID, output.Line(cmp.Or(record.Node, "an unknown host")))
	line("uuid", plan.Spec.OSDUUID)
	line("state", state(plan))
	for _, volume := range record.Volumes {
		line(strings.ToLower(string(volume.Role)), describeVolume(volume))
	}
	for _, claim := range record.Claims {
		line("claim", claim.Name)
	}
	if !plan.Destroyed {
		line("drain", drain(plan))
	}
	if plan.Spec.Action == v1alpha1.ActionReplace {
		line("new disk", plan.NewDisk())
	}
	line("erases", erases(plan))
}

func state(plan osd.Plan) string {
	words := []string{"down", "out"}
	if plan.Up {
		words[0] = "up"
	}
	if plan.OSD.In {
		words[1] = "in"
	}
	if plan.Destroyed {
		words = []string{"destroyed"}
	}
	if plan.OSD.DeviceClass != "" {
		words = append(words, "class "+plan.OSD.DeviceClass)
	}
	if plan.OSD.Encrypted {
		words = append(words, "encrypted")
	}
	return strings.Join(words, ", ")
}

func describeVolume(volume v1alpha1.VolumeRecord) string {
	text := osd.DescribeDisk(volume)
	if label := volume.Label; label != nil && label.LogicalVolume+label.Partition != "" {
		text = cmp.Or(label.LogicalVolume, label.Partition) + " on " + text
	}
	if len(volume.Neighbours) > 0 {
		text += ", shared with OSDs " + output.Numbers(volume.Neighbours)
	}
	return text
}

func drain(plan osd.Plan) string {
	if plan.Spec.Force {
		return "none (--force)"
	}
	text := "about " + size.Format(plan.BytesToMove) + " to move"
	if fill := plan.Fullest; fill != nil {
		text += fmt.Sprintf("; osd.%d ends fullest, at %.0f%% (near-full is %.0f%%)", fill.OSD, 100*fill.Ratio, 100*plan.NearFullRatio)
	}
	return text
}

func erases(plan osd.Plan) string {
	var what []string
	for _, volume := range plan.Erases {
		what = append(what, fmt.Sprintf("its %s on /dev/%s", strings.ToLower(string(volume.Role)), volume.Device))
	}
	if plan.Spec.Zap {
		for _, claim := range plan.OSD.Claims {
			what = append(what, "the claim "+claim.Name)
		}
	}
	return cmp.Or(strings.Join(what, ", "), "no disk")
}

func question(plans []osd.Plan) string {
	var names []string
	var forced, erasing bool
	for _, plan := range plans {
		names = append(names, fmt.Sprintf("osd.%d", plan.Spec.OSDID))
		forced = forced || plan.Spec.Force && !plan.Destroyed
		erasing = erasing || len(plan.Erases) > 0 || plan.Spec.Zap
	}
	text := "This destroys " + strings.Join(names, ", ") + " for good"
	if forced {
		text += " without a drain, leaving the cluster with reduced redundancy"
	}
	if erasing {
		text += ", and erases what is listed above"
	}
	return text + "."
}
