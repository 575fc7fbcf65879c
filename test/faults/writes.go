// Package faults makes a real API server's client fail in ways that the server will not on demand.
package faults

import (
	"context"
	"errors"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

// ErrKilled is what a killed process gets for every write.
var ErrKilled = errors.New("the process was killed")

// Process counts a controller's writes, and can die right after any one of them.
type Process struct {
	mu        sync.Mutex
	writes    int
	killAfter int
}

// KillAfter revives the process and lets it make n more writes. The last takes
// effect, but the process never learns so. With n of 0 it lives on.
func (p *Process) KillAfter(n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.writes, p.killAfter = 0, n
}

// Writes is the number of writes since KillAfter.
func (p *Process) Writes() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.writes
}

// Dead tells whether the process has been killed.
func (p *Process) Dead() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.dead()
}

func (p *Process) dead() bool { return p.killAfter > 0 && p.writes >= p.killAfter }

// Write makes one write, to the API server or to anything else.
func (p *Process) Write(write func() error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.dead() {
		return ErrKilled
	}
	if err := write(); err != nil {
		return err
	}
	if p.writes++; p.dead() {
		return ErrKilled
	}
	return nil
}

// Client returns c with all its writes made by the process.
func (p *Process) Client(c client.WithWatch) client.WithWatch {
	return interceptor.NewClient(c, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.CreateOption) error {
			return p.Write(func() error { return c.Create(ctx, obj, opts...) })
		},
		Update: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.UpdateOption) error {
			return p.Write(func() error { return c.Update(ctx, obj, opts...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
			return p.Write(func() error { return c.Patch(ctx, obj, patch, opts...) })
		},
		Apply: func(ctx context.Context, c client.WithWatch, obj runtime.ApplyConfiguration, opts ...client.ApplyOption) error {
			return p.Write(func() error { return c.Apply(ctx, obj, opts...) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.DeleteOption) error {
			return p.Write(func() error { return c.Delete(ctx, obj, opts...) })
		},
		SubResourceUpdate: func(ctx context.Context, c client.Client, name string, obj client.Object, opts ...client.SubResourceUpdateOption) error {
			return p.Write(func() error { return c.SubResource(name).Update(ctx, obj, opts...) })
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, name string, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
			if len((&client.SubResourcePatchOptions{}).ApplyOptions(opts).DryRun) > 0 {
				return c.SubResource(name).Patch(ctx, obj, patch, opts...)
			}
			return p.Write(func() error { return c.SubResource(name).Patch(ctx, obj, patch, opts...) })
		},
	})
}
