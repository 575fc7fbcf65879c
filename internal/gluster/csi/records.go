package csi

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

const takeoverTimeout = 5 * time.Minute

// Records reads and changes pools' records through whichever provisioner is at work.
type Records struct {
	Config *rest.Config
	Live   client.Reader
	// Namespace is Stowage's own.
	Namespace string
}

// List reads a pool's volumes.
func (r Records) List(ctx context.Context, pool *v1alpha1.StoragePool) (Listing, error) {
	remote, err := connect(ctx, r.Config, r.Live, r.Namespace)
	if err != nil {
		return Listing{}, err
	}
	return remote.List(ctx, pool)
}

// Adopt is volume.Store.Adopt.
func (r Records) Adopt(ctx context.Context, pool *v1alpha1.StoragePool, claimed []volume.Record) error {
	return r.run(ctx, AdoptPart, pool, claimed)
}

// HandBack is volume.Store.HandBack.
func (r Records) HandBack(ctx context.Context, pool *v1alpha1.StoragePool) error {
	return r.run(ctx, HandBackPart, pool, nil)
}

func (r Records) run(ctx context.Context, part string, pool *v1alpha1.StoragePool, records []volume.Record) error {
	ctx, cancel := context.WithTimeout(ctx, takeoverTimeout)
	defer cancel()
	remote, err := connect(ctx, r.Config, r.Live, r.Namespace)
	if err != nil {
		return err
	}
	input, err := json.Marshal(records)
	if err != nil {
		return err
	}
	return remote.runOn(ctx, pool, part, remotecommand.StreamOptions{Stdin: bytes.NewReader(input)})
}
