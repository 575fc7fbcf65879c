//go:build linux

package soak

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/test/rig"
)

// An action causes a fault, sees I/O go on where it should, and takes the cause away again. It does not wait for healing.
type action func(*soak, context.Context, Fault) error

type injury struct {
	inflict action
	// breaksMounts lets the writers on the victim meet errors.
	breaksMounts bool
}

var injuries = map[Kind]injury{
	Reboot:          {(*soak).reboot, true},
	SwapNames:       {(*soak).swapNames, true},
	CutLink:         {(*soak).cutLink, true},
	APIOutage:       {inflict: (*soak).apiOutage},
	Upgrade:         {inflict: (*soak).upgrade},
	UpgradeBricks:   {inflict: (*soak).upgradeBricks},
	FullCeph:        {inflict: (*soak).fullCeph},
	FullBrick:       {inflict: (*soak).fullBrick},
	PullOSD:         {inflict: (*soak).pullOSD},
	PullBrick:       {inflict: (*soak).pullBrick},
	ReplaceOSD:      {inflict: (*soak).replaceOSD},
	ReplaceBrick:    {inflict: (*soak).replaceBrick},
	KillOSD:         {inflict: osd.kill},
	KillMon:         {inflict: mon.kill},
	KillMgr:         {inflict: mgr.kill},
	KillServer:      {inflict: server.kill},
	KillHealer:      {inflict: healer.kill},
	KillClient:      {killMount(fuseClient), true},
	KillOperator:    {inflict: operator.kill},
	KillAgent:       {inflict: agent.kill},
	KillBrick:       {inflict: brick.kill},
	KillPlugin:      {inflict: plugin.kill},
	KillProvisioner: {inflict: provisioner.kill},
	KillHolder:      {killMount(holder), true},
	FreezeOSD:       {inflict: osd.freeze},
	FreezeMon:       {inflict: mon.freeze},
	FreezeMgr:       {inflict: mgr.freeze},
	FreezeServer:    {inflict: server.freeze},
	FreezeHealer:    {inflict: (*soak).freezeHealer},
	FreezeClient:    {inflict: (*soak).freezeClient},
	FreezeBrick:     {inflict: brick.freeze},
	FreezeHolder:    {inflict: (*soak).freezeHolder},
	FreezeStowage:   {inflict: (*soak).freezeStowage},
}

const (
	// moment is the least that a fault lasts.
	moment = 2 * time.Second
	// pastLeases outlasts a leader's lease.
	pastLeases = 16 * time.Second
)

// endure lets a fault last for a time, and then until the chosen writers have written in spite of it.
func (s *soak) endure(ctx context.Context, least time.Duration, chosen func(*writer) bool) error {
	rest(ctx, least)
	return s.awaitWrites(ctx, chosen)
}

func (s *soak) reboot(ctx context.Context, f Fault) error {
	return s.powerCycle(ctx, f.Node, func() error { return nil })
}

func (s *soak) powerCycle(ctx context.Context, node string, meanwhile func() error) error {
	if err := s.rig.KillNode(ctx, node); err != nil {
		return err
	}
	return errors.Join(s.endure(ctx, moment, notOn(node)), meanwhile(), s.rig.StartNode(ctx, node))
}

func (s *soak) cutLink(ctx context.Context, f Fault) error {
	if err := s.rig.CutLink(ctx, f.Node); err != nil {
		return err
	}
	return errors.Join(s.endure(ctx, moment, notOn(f.Node)), s.rig.RestoreLink(ctx, f.Node))
}

func (s *soak) apiOutage(ctx context.Context, _ Fault) error {
	if err := s.rig.StopAPIServer(ctx); err != nil {
		return err
	}
	return errors.Join(s.endure(ctx, pastLeases, everyWriter), s.rig.StartAPIServer(ctx))
}

// upgrade installs the other release, so every second one is a rollback.
func (s *soak) upgrade(ctx context.Context, _ Fault) error {
	before, err := s.installedImage(ctx)
	if err != nil {
		return err
	}
	slices.Reverse(s.releases[:])
	if err := s.stowage(ctx, rig.InstallArgs...); err != nil {
		return err
	}
	after, err := s.installedImage(ctx)
	if err == nil && after == before {
		return fmt.Errorf("the operator still has the image %s", before)
	}
	return err
}

func (s *soak) installedImage(ctx context.Context) (string, error) {
	var operator appsv1.Deployment
	if err := s.rig.Client.Get(ctx, client.ObjectKey{Namespace: home, Name: "stowage-operator"}, &operator); err != nil {
		return "", err
	}
	return operator.Spec.Template.Spec.Containers[0].Image, nil
}

// upgradeBricks goes on to restart every brick of a pool. It is for Stowage to wait until each can be spared.
func (s *soak) upgradeBricks(ctx context.Context, f Fault) error {
	if err := s.upgrade(ctx, f); err != nil {
		return err
	}
	if err := s.stowage(ctx, "pool", "set", replicated, "--restart-all", "--wait"); err != nil {
		return err
	}
	// The next fault must not meet another node's brick while that heals.
	return s.healPool(ctx, replicated)
}

func (s *soak) restoreRelease(ctx context.Context) error {
	if s.releases[0] == s.rig {
		return nil
	}
	return s.upgrade(ctx, Fault{})
}
