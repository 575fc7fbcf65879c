package pool

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/daemon"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
)

func TestABrickIsStartingOnlyWhileItsPodIsNew(t *testing.T) {
	down := pool.Member{Status: &v1alpha1.BrickStatus{State: v1alpha1.BrickDown, Stamped: true}}
	for age, want := range map[time.Duration]daemon.Status{time.Second: daemon.Starting, time.Hour: daemon.Error} {
		d := daemon.Daemon{Pod: "brick", Status: daemon.Starting, Created: metav1.NewMicroTime(time.Now().Add(-age))}
		if describeDaemon(&d, "shared", down); d.Status != want {
			t.Errorf("with a pod that is %s old it is %s, want %s", age, d.Status, want)
		}
	}
}
