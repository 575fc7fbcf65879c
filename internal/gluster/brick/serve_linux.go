package brick

import (
	"crypto/hmac"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// staleAfter is how long a look at the storage may take before the brick counts as down.
const staleAfter = 45 * time.Second

// desk answers the operator and the kubelet. It never touches the storage, which may hang.
type desk struct {
	config Config
	orders chan request

	mu       sync.Mutex
	report   Report
	postedAt time.Time
	nonce    string
}

type request struct {
	order Order
	done  chan error
}

func newDesk(config Config) *desk {
	d := &desk{config: config, orders: make(chan request), nonce: rand.Text()}
	d.post(Report{State: v1alpha1.BrickDown, Message: "it is starting"})
	return d
}

// post replaces the report, and tells whether the state or its reason is new.
func (d *desk) post(report Report) (changed bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	changed = report.State != d.report.State || report.Message != d.report.Message
	d.report, d.postedAt = report, time.Now()
	return changed
}

func (d *desk) current() Report {
	d.mu.Lock()
	defer d.mu.Unlock()
	report := d.report
	report.VolumeID, report.Index, report.Nonce = d.config.Stamp.VolumeID, d.config.Stamp.Index, d.nonce
	if time.Since(d.postedAt) > staleAfter {
		report.State, report.Message = v1alpha1.BrickDown, "its storage does not answer; check the disk"
	}
	return report
}

func (d *desk) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+reportPath, func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(d.current()) // the asker has gone
	})
	mux.HandleFunc("GET "+ReadyPath, func(w http.ResponseWriter, _ *http.Request) {
		if report := d.current(); report.State != v1alpha1.BrickUp {
			http.Error(w, report.Message, http.StatusServiceUnavailable)
		}
	})
	mux.HandleFunc("POST "+orderPath+"{order}", d.takeOrder)
	return mux
}

func (d *desk) takeOrder(w http.ResponseWriter, r *http.Request) {
	order := Order(r.PathValue("order"))
	if !d.accept(order, r.Header.Get("Authorization")) {
		http.Error(w, "the order is not signed for the brick's latest report", http.StatusForbidden)
		return
	}
	done := make(chan error, 1)
	select {
	case d.orders <- request{order, done}:
		if err := <-done; err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
		}
	case <-r.Context().Done():
	}
}

// accept takes each signature once.
func (d *desk) accept(order Order, signature string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !hmac.Equal([]byte(signature), []byte(order.sign(d.config.OrderKey, d.nonce))) {
		return false
	}
	d.nonce = rand.Text()
	return true
}
