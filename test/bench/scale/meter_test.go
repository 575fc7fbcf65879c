//go:build bench && linux

package scale

import (
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"
)

// traffic is what a process has asked of the API server, but for its watches and its lease.
type traffic struct {
	// requests are such as "GET /api/v1/nodes".
	requests []string
	bytes    int64
}

func (t traffic) count(pattern string) (matches float64) {
	compiled := regexp.MustCompile(pattern)
	for _, request := range t.requests {
		if compiled.MatchString(request) {
			matches++
		}
	}
	return matches
}

// hostsTouched counts the hosts whose Node or StorageNode was read or written. A list touches all.
func (t traffic) hostsTouched(all int) float64 {
	hosts, pattern := map[string]bool{}, regexp.MustCompile(`/(?:storage)?nodes(?:/([^/]+)|$)`)
	for _, request := range t.requests {
		if match := pattern.FindStringSubmatch(request); match != nil {
			if hosts[match[1]] = true; match[1] == "" {
				return float64(all)
			}
		}
	}
	return float64(len(hosts))
}

// meter passes requests on to the API server, and counts them.
type meter struct {
	proxy *httputil.ReverseProxy
	open  atomic.Int64

	mu   sync.Mutex
	seen traffic
}

func (c *cluster) newMeter() *meter {
	config := rest.CopyConfig(c.config)
	config.DisableCompression = true
	transport, err := rest.TransportFor(config)
	c.must(err)
	server, err := url.Parse(config.Host)
	c.must(err)
	return &meter{proxy: &httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(server)
			r.Out.Header.Del("Accept-Encoding")
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}}
}

func (m *meter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Has("watch") || strings.Contains(r.URL.Path, "/leases") {
		m.proxy.ServeHTTP(w, r)
		return
	}
	m.open.Add(1)
	defer m.open.Add(-1)
	counted := &countingWriter{ResponseWriter: w}
	m.proxy.ServeHTTP(counted, r)
	m.mu.Lock()
	defer m.mu.Unlock()
	if r.URL.Query().Get("continue") == "" { // the pages of a list are one request
		m.seen.requests = append(m.seen.requests, r.Method+" "+r.URL.Path)
	}
	m.seen.bytes += counted.bytes + max(r.ContentLength, 0)
}

// take returns the traffic since it was last called.
func (m *meter) take() traffic {
	m.mu.Lock()
	defer m.mu.Unlock()
	seen := m.seen
	m.seen = traffic{}
	return seen
}

type countingWriter struct {
	http.ResponseWriter
	bytes int64
}

func (w *countingWriter) Write(data []byte) (int, error) {
	w.bytes += int64(len(data))
	return w.ResponseWriter.Write(data)
}

// raw fetches a path without decoding it, and returns its size.
func (c *cluster) raw(path, accept string) float64 {
	web, err := rest.HTTPClientFor(c.config)
	c.must(err)
	request, err := http.NewRequestWithContext(c.Context(), http.MethodGet, strings.TrimSuffix(c.config.Host, "/")+path, nil)
	c.must(err)
	request.Header.Set("Accept", accept)
	response, err := web.Do(request)
	c.must(err)
	defer response.Body.Close()
	bytes, err := io.Copy(io.Discard, response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		c.Fatalf("GET %s: %s, %v", path, response.Status, err)
	}
	return float64(bytes)
}
