package metrics_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/csi/controller"
	"github.com/stowage-dev/stowage/internal/gluster/csi/provision"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/manifest"
	"github.com/stowage-dev/stowage/internal/metrics"
	"github.com/stowage-dev/stowage/test/clitest"
	"github.com/stowage-dev/stowage/test/expect"
)

var must = expect.NoError

func read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// cache lists objects as they are, with no controller to change them.
type cache struct {
	client.Reader
	objects []runtime.Object
	failure error
}

func (c cache) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	var items []runtime.Object
	for _, object := range c.objects {
		if reflect.TypeOf(object).String()+"List" == reflect.TypeOf(list).String() {
			items = append(items, object)
		}
	}
	return errors.Join(c.failure, meta.SetList(list, items))
}

func everyKind(t testing.TB) (objects []runtime.Object) {
	documents, err := manifest.ReadFiles(nil, "testdata/cluster.yaml")
	must(t, err)
	decoder := serializer.NewCodecFactory(kube.Scheme(), serializer.EnableStrict).UniversalDeserializer()
	for _, document := range documents {
		object, _, err := decoder.Decode(document.JSON, nil, nil)
		must(t, document.Wrap(err))
		objects = append(objects, object)
	}
	return objects
}

// provisioner stands for one with a mounted pool, which takes root.
func provisioner() metrics.Source {
	report := func(kind volume.Kind, state volume.State, size int64, used *int64) volume.Report {
		return volume.Report{Record: volume.Record{Kind: kind, State: state, SizeBytes: size, Fencing: kind == volume.Block}, UsedBytes: used}
	}
	pools := []controller.Summary{
		{Name: "shared", UpkeepAt: time.Unix(1000, 0), RoomBytes: 900, Volumes: []volume.Report{
			report(volume.Directory, volume.Live, 100, new(int64(120))), report(volume.Directory, volume.Live, 200, new(int64(50))),
			report(volume.Directory, volume.Archived, 10, new(int64(20))), report(volume.Block, volume.Live, 400, nil),
		}},
		{Name: "empty", UpkeepAt: time.Unix(2000, 0), RoomBytes: 5000},
		{Name: "unmounted"},
	}
	return metrics.Provisioner(func() []controller.Summary { return pools }, func(context.Context) (provision.Backlog, error) {
		return provision.Backlog{Create: 3, Resize: 2, Reclaim: 1}, nil
	})
}

func elected() <-chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}

func get(handler http.Handler) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequestWithContext(context.Background(), http.MethodGet, "/metrics", nil))
	return response
}

// scrape returns the lines that start with one of these.
func scrape(t testing.TB, handler http.Handler, prefixes ...string) string {
	t.Helper()
	response := get(handler)
	if response.Code != http.StatusOK {
		t.Fatal(response.Code, response.Body)
	}
	var kept strings.Builder
	for line := range strings.Lines(response.Body.String()) {
		for _, prefix := range prefixes {
			if strings.HasPrefix(line, prefix) && !strings.HasPrefix(line, "stowage_build_info{") {
				kept.WriteString(line)
			}
		}
	}
	return kept.String()
}

func TestTheValues(t *testing.T) {
	clitest.Golden(t, "operator.txt", scrape(t, metrics.Operator(cache{objects: everyKind(t)}).Handler(elected()), "stowage_"))
	clitest.Golden(t, "provisioner.txt", scrape(t, provisioner().Handler(elected()), "stowage_"))
}

func TestAReplicaThatIsNotElectedSaysOnlyThat(t *testing.T) {
	standby := metrics.Operator(cache{objects: everyKind(t)}).Handler(make(chan struct{}))
	if got := scrape(t, standby, "stowage_"); got != "stowage_leader{role=\"operator\"} 0\n" {
		t.Error(got)
	}
}

func TestAScrapeIsWholeOrFails(t *testing.T) {
	response := get(metrics.Operator(cache{failure: errors.New("it is still filling")}).Handler(elected()))
	if response.Code != http.StatusInternalServerError || !strings.Contains(response.Body.String(), "still filling") {
		t.Error(response.Code, response.Body)
	}
}

func TestAnOddReportFailsNoScrape(t *testing.T) {
	node := everyKind(t)[0].(*v1alpha1.StorageNode)
	node.Status.Disks[0].ID = "a \"quote\"\\ and\na line"
	node.Status.Disks = append(node.Status.Disks, node.Status.Disks[0])
	node.Status.Cores.Holders[0].CPUs = "0-99999999999"
	got := scrape(t, metrics.Operator(cache{objects: []runtime.Object{node}}).Handler(elected()), "stowage_disk_problem")
	if want := `id="a \"quote\"\\ and\na line",problem="Failing"}`; !strings.Contains(got, want) {
		t.Errorf("no %s in\n%s", want, got)
	}
}

// largeCluster has 500 hosts of 24 flash disks, all under a core layout.
func largeCluster(t testing.TB) http.Handler {
	model := everyKind(t)[0].(*v1alpha1.StorageNode)
	model.Spec.Claims, model.Status.Disks, model.Status.Cores.Problems = nil, nil, nil
	for i := range 24 {
		id := fmt.Sprintf("wwn-0x5000c500%08x", i)
		model.Spec.Claims = append(model.Spec.Claims, v1alpha1.Claim{DiskID: id, Kind: v1alpha1.ClaimDriveGroup})
		model.Status.Disks = append(model.Status.Disks, v1alpha1.Disk{
			Name: fmt.Sprintf("nvme%dn1", i), ID: id, SizeBytes: 8e12, Health: &v1alpha1.DiskHealth{State: v1alpha1.DiskGood, WearPercent: new(int32(i))},
		})
	}
	layout := &v1alpha1.CoreLayout{}
	objects := []runtime.Object{layout}
	for i := range 500 {
		node := model.DeepCopy()
		node.Name = fmt.Sprint("host-", i)
		layout.Status.Nodes = append(layout.Status.Nodes, v1alpha1.CoreLayoutNode{Name: node.Name, State: v1alpha1.CoresInForce})
		objects = append(objects, node)
	}
	return metrics.Operator(cache{objects: objects}).Handler(elected())
}

// The manual gives this figure.
func TestTheSeriesOfALargeCluster(t *testing.T) {
	if got := strings.Count(scrape(t, largeCluster(t), "stowage_disk", "stowage_core"), "\n"); got != 21_501 {
		t.Errorf("%d series", got)
	}
}

func BenchmarkScrapeOfALargeCluster(b *testing.B) {
	handler := largeCluster(b)
	b.ReportAllocs()
	for b.Loop() {
		b.ReportMetric(float64(get(handler).Body.Len()), "body-bytes")
	}
}
