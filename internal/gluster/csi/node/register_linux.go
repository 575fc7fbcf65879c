package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// Registrar tells the kubelet where the driver listens.
type Registrar struct {
	registration.UnimplementedRegistrationServer

	Dirs Dirs

	outcome atomic.Pointer[registration.RegistrationStatus]
}

// GetInfo implements registration.RegistrationServer.
func (r *Registrar) GetInfo(context.Context, *registration.InfoRequest) (*registration.PluginInfo, error) {
	return &registration.PluginInfo{
		Type: registration.CSIPlugin, Name: v1alpha1.PoolDriver, Endpoint: r.Dirs.Socket(), SupportedVersions: []string{"1.0.0"},
	}, nil
}

// NotifyRegistrationStatus implements registration.RegistrationServer.
func (r *Registrar) NotifyRegistrationStatus(_ context.Context, outcome *registration.RegistrationStatus) (*registration.RegistrationStatusResponse, error) {
	r.outcome.Store(outcome)
	if err := r.Ready(); err != nil {
		slog.Error(err.Error())
	}
	return &registration.RegistrationStatusResponse{}, nil
}

// Ready says why the kubelet does not use the driver, or returns nil.
func (r *Registrar) Ready() error {
	switch outcome := r.outcome.Load(); {
	case outcome == nil:
		return errors.New("the kubelet has not found the driver; check that Stowage was installed with this node's --kubelet-dir")
	case !outcome.GetPluginRegistered():
		return fmt.Errorf("the kubelet refused the driver: %s", outcome.GetError())
	}
	return nil
}
