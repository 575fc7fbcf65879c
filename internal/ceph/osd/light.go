package osd

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/nodetask"
)

// The values of status.light that are not a failure.
const (
	lit   = "on"
	unlit = "off"
)

// lightOn lights the disk to pull. A light is a help, so nothing waits for it.
func (p *pass) lightOn(ctx context.Context) error {
	old, must := p.pull()
	if !must || p.status.Light != "" || old.DiskID == "" {
		return nil
	}
	status, err := p.switchLight(ctx, jobLightOn, true)
	switch status.State {
	case nodetask.Succeeded:
		p.status.Light = lit
	case nodetask.Failed:
		p.status.Light = status.Output
	}
	return err
}

// lightOff pauses until the light that the removal lit is out.
func (p *pass) lightOff(ctx context.Context) error {
	if p.status.Light == "" {
		switch status, err := p.runner().Status(ctx, p.jobName(jobLightOn)); {
		case err != nil:
			return err
		case status.State == nodetask.Running:
			return wait(pollFast, ReasonWorking, "waiting for the light of osd.%d", p.spec.OSDID)
		case status.State == nodetask.Succeeded:
			p.status.Light = lit
		}
	}
	if p.status.Light != lit {
		return nil
	}
	status, err := p.switchLight(ctx, jobLightOff, false)
	switch {
	case err != nil:
		return err
	case status.State == nodetask.Running:
		return wait(pollRetry, ReasonWorking, "putting out the light of osd.%d", p.spec.OSDID)
	case status.State == nodetask.Failed:
		p.note("the light could not be put out: %s; see `stowage device ls-lights`", status.Output)
	}
	p.status.Light = unlit
	return nil
}

func (p *pass) switchLight(ctx context.Context, job string, on bool) (nodetask.Status, error) {
	old, _ := intent{p.asReplacement(), p.osd}.pull()
	light := v1alpha1.Light{DiskID: old.DiskID, Slot: old.Slot, Kind: v1alpha1.LightIdent}
	status, err := p.runner().Status(ctx, p.jobName(job))
	if err != nil {
		return nodetask.Status{}, err
	}
	switch status.State {
	case nodetask.NotFound:
		node, err := get[corev1.Node](ctx, p.Live, "", p.osd.Node)
		if err != nil || !nodeReady(node) {
			return nodetask.Status{State: nodetask.Failed, Output: "the host is not ready"}, err
		}
		request := nodetask.Light{DiskID: light.DiskID, Slot: light.Slot, Kind: light.Kind, On: on}
		return nodetask.Status{State: nodetask.Running}, p.startJob(ctx, job, request, node)
	case nodetask.Succeeded:
		if err := p.changeClaims(ctx, func(node *v1alpha1.StorageNode) error { node.SetLight(light, on); return nil }); err != nil {
			return nodetask.Status{}, err
		}
	}
	return status, nil
}

// asReplacement is the spec as it was when the light was lit, since a replacement can become a removal.
func (p *pass) asReplacement() *v1alpha1.OSDRemovalSpec {
	spec := *p.spec
	spec.Action = v1alpha1.ActionReplace
	return &spec
}
