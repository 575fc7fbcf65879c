package faults

import (
	"errors"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ErrKilled is what a killed process gets for every write.
var ErrKilled = errors.New("the process was killed")

// Process counts a controller's writes, and can die right after any one of them.
// In a Cast, it suffers the faults of the run instead.
type Process struct {
	mu        sync.Mutex
	writes    int
	killAfter int
	run       *Run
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

// Write makes one write to something other than the API server.
func (p *Process) Write(write func() error) error {
	return p.do(call{verb: command, send: func(client.Object) error { return write() }})
}

// Client returns c with all its calls made by the process.
func (p *Process) Client(c client.WithWatch) client.WithWatch { return intercept(c, p.do) }

func (p *Process) do(c call) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.run != nil:
		return p.run.suffer(c)
	case c.verb == read:
		return c.send(c.object)
	case p.dead():
		return ErrKilled
	}
	if err := c.send(c.object); err != nil {
		return err
	}
	if p.writes++; p.dead() {
		return ErrKilled
	}
	return nil
}
