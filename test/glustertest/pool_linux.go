package glustertest

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/credentials"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/test/expect"
)

var must = expect.NoError

var pools, ports atomic.Int32

func nextPort() int { return 20000 + int(ports.Add(1)) }

// Pool is a running pool. It ends with its test.
type Pool struct {
	// Object has the pool's name, spec, volume id and health.
	Object *v1alpha1.StoragePool
	// SecretDir holds the keys of the client Secret.
	SecretDir  string
	Bricks     []*Brick
	Tiebreaker *Brick
	// Volume and Credentials may be changed, and then put into effect with Publish.
	Volume      volfile.Volume
	Credentials credentials.Set
}

// Spec is that of a pool with so many bricks. A Disperse one has sets of 2+1.
func Spec(kind v1alpha1.PoolType, bricks int) v1alpha1.StoragePoolSpec {
	spec := v1alpha1.StoragePoolSpec{Type: kind, Bricks: make([]v1alpha1.Brick, bricks)}
	if kind == v1alpha1.PoolDisperse {
		spec.Disperse = &v1alpha1.Disperse{Data: 2, Redundancy: 1}
	}
	return spec
}

// NewPool starts a pool and stamps its bricks. Of spec.Bricks it reads only the
// number, and each Device, which is a disk's identity.
func NewPool(t testing.TB, spec v1alpha1.StoragePoolSpec) *Pool {
	t.Helper()
	p := NewBlankPool(t, spec)
	p.Start(t)
	return p
}

// Start starts and stamps the bricks of a blank pool.
func (p *Pool) Start(t testing.TB) {
	t.Helper()
	startBlank(t, p.members())
}

func startBlank(t testing.TB, members []*Brick) {
	t.Helper()
	for _, member := range members {
		member.Start()
	}
	for _, member := range members {
		member.Await(v1alpha1.BrickBlank)
		must(t, member.Order(brick.OrderStamp))
	}
	for _, member := range members {
		member.Await(v1alpha1.BrickUp)
	}
}

// NewBlankPool lays a pool out, and starts nothing.
func NewBlankPool(t testing.TB, spec v1alpha1.StoragePoolSpec) *Pool {
	t.Helper()
	if os.Getenv(partVariable) != partTests {
		t.Fatal("call glustertest.Main from TestMain")
	}
	name, id := fmt.Sprintf("pool%d", pools.Add(1)), uuid.NewString()
	p := &Pool{
		Object: &v1alpha1.StoragePool{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec,
			Status: v1alpha1.StoragePoolStatus{VolumeID: id, Health: v1alpha1.PoolHealthy},
		},
		SecretDir:   tempDir(t),
		Credentials: credentials.Set{},
	}
	must(t, p.Credentials.Complete(spec.TLS, time.Now()))
	p.Volume = volfile.Volume{Name: name, ID: id, Spec: spec, Endpoints: map[int]volfile.Endpoint{}, Password: p.Credentials.Password()}
	for index, given := range spec.Bricks {
		p.Bricks = append(p.Bricks, p.newBrick(t, index, given.Device))
	}
	if spec.Tiebreaker != nil {
		p.Tiebreaker = p.newBrick(t, volfile.Tiebreaker, "")
	}
	p.Publish(t)
	return p
}

func (p *Pool) members() []*Brick {
	if p.Tiebreaker == nil {
		return p.Bricks
	}
	return append([]*Brick{p.Tiebreaker}, p.Bricks...)
}

// peersOf has the control addresses of the other bricks of a set, which here differ in their ports.
func (p *Pool) peersOf(b *Brick) map[int]string {
	peers, own := map[int]string{}, b.Config.Stamp
	for index, other := range p.Bricks {
		if b != p.Tiebreaker && other != b && index/own.SetSize == own.Index/own.SetSize {
			peers[index] = other.Address()
		}
	}
	return peers
}

// Publish writes every Secret's files, as the operator and the kubelet would.
func (p *Pool) Publish(t testing.TB) {
	t.Helper()
	for _, member := range p.members() {
		member.Config.Peers = p.peersOf(member)
		files, err := member.Config.Files(p.Volume, member.secretDir)
		must(t, err)
		maps.Copy(files, p.Credentials.Files(volfile.BrickCommonName))
		writeFiles(t, member.secretDir, files)
	}
	files := p.Credentials.Files(volfile.ClientCommonName)
	files[volfile.ClientKey] = p.Volume.Client(p.SecretDir)
	writeFiles(t, p.SecretDir, files)
}

// AwaitHealed waits until every brick is up and has had nothing to heal for a few looks.
func (p *Pool) AwaitHealed(t testing.TB) {
	t.Helper()
	since := time.Now()
	Eventually(t, "heals to reach zero", func() bool {
		for _, member := range p.members() {
			if report := member.Report(); report.State != v1alpha1.BrickUp || report.PendingHeals > 0 {
				since = time.Now()
			}
		}
		return time.Since(since) > 1500*time.Millisecond
	})
}

// Eventually is expect.Eventually for a condition that has no cause to give.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	expect.Eventually(t, what, func() error {
		if !done() {
			return errors.New("it did not come about")
		}
		return nil
	})
}

// tempDir is left to go with the sandbox. Its path has nothing of the test's name, which a volfile could not hold.
func tempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "")
	must(t, err)
	return dir
}

func writeFiles(t testing.TB, dir string, files map[string][]byte) {
	t.Helper()
	for name, data := range files {
		path := filepath.Join(dir, name)
		must(t, os.WriteFile(path+".new", data, 0o600))
		must(t, os.Rename(path+".new", path))
	}
}

var graphLine = regexp.MustCompile(`(?m)^ *\d+: .*\n`)

// logFile returns a file whose end is shown if the test fails.
func logFile(t testing.TB, name string) *os.File {
	t.Helper()
	file, err := os.CreateTemp("", "log")
	must(t, err)
	t.Cleanup(func() {
		if text, _ := os.ReadFile(file.Name()); t.Failed() {
			text = graphLine.ReplaceAll(text, nil)
			t.Logf("the log of %s ends:\n%s", name, text[max(len(text)-1500, 0):])
		}
		_ = file.Close()
	})
	return file
}
