// Package metrics tells Prometheus what a role knows. Values are worked out at each
// scrape from memory, so a deleted object leaves no series and the API server sees no request.
package metrics

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/internal/version"
)

const (
	// patience is Prometheus' own default. Only a cache that is still filling takes any of it.
	patience = 10 * time.Second
	// maxScrapes bounds the memory that the port can be made to take.
	maxScrapes = 4
)

var (
	buildInfo = gauge("stowage_build_info", "1, with the version that this process runs.", "role", "version")
	leader    = gauge("stowage_leader", "1 in the replica that is at work. The others export only this and the version.", "role")
)

// Source is one role's metrics.
type Source struct {
	role string
	fill func(context.Context, sheet) error
}

// Listen opens the port that a role's pod declares.
func Listen(ctx context.Context) (net.Listener, error) {
	return (&net.ListenConfig{}).Listen(ctx, "tcp", fmt.Sprintf(":%d", settings.MetricsPort))
}

// Serve answers at /metrics for as long as the manager runs.
func Serve(mgr manager.Manager, listener net.Listener, source Source) error {
	return mgr.Add(&manager.Server{
		Name: "metrics", Listener: listener, ShutdownTimeout: new(time.Second),
		Server: &http.Server{Handler: source.Handler(mgr.Elected()), ReadTimeout: patience, WriteTimeout: 3 * patience},
	})
}

// Handler serves the source's metrics once elected is closed, and those of the process and its controllers always.
func (s Source) Handler(elected <-chan struct{}) http.Handler {
	ours := prometheus.NewRegistry()
	ours.MustRegister(collector{s, elected})
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(prometheus.Gatherers{ours, ctrlmetrics.Registry}, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}))
	return mux
}

type collector struct {
	Source
	elected <-chan struct{}
}

// Describe names nothing, which lets Collect send any metric.
func (collector) Describe(chan<- *prometheus.Desc) {}

// Collect fails the whole scrape if a part is missing: an absent series would read as an absent fault.
func (c collector) Collect(to chan<- prometheus.Metric) {
	values := sheet{}
	values.add(buildInfo, 1, c.role, version.String())
	select {
	case <-c.elected:
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		if err := c.fill(ctx, values); err != nil {
			to <- prometheus.NewInvalidMetric(leader.desc, err)
			return
		}
		values.add(leader, 1, c.role)
	default:
		values.add(leader, 0, c.role)
	}
	values.send(to)
}
