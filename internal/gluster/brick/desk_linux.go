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

// desk answers the operator and the kubelet. Its reports never touch the storage, which may hang.
type desk struct {
	config Config
	orders chan request

	mu       sync.Mutex
	report   Report
	postedAt time.Time
	nonce    string
	ledger   *Ledger
}

type request struct {
	order Order
	done  chan error
}

func newDesk(config Config) *desk {
	d := &desk{config: config, orders: make(chan request), nonce: rand.Text()}
	d.post(Report{State: v1alpha1.BrickDown, Message: "it is starting", Generation: config.Stamp.Generation})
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

// publish shows the ledger to the peers, or none.
func (d *desk) publish(ledger *Ledger, generation int32) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.ledger, d.report.Generation = ledger, max(d.report.Generation, generation)
}

func (d *desk) current() Report {
	d.mu.Lock()
	defer d.mu.Unlock()
	report := d.report
	report.VolumeID, report.Index, report.Nonce = d.config.Stamp.VolumeID, d.config.Stamp.Index, d.nonce
	report.Protocol, report.Ledger = Protocol, d.ledger
	if time.Since(d.postedAt) > staleAfter {
		report.Ledger, report.QuietSeconds = nil, 0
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
	mux.HandleFunc("GET "+quotasPath, d.showQuotas)
	return mux
}

func (d *desk) showQuotas(w http.ResponseWriter, r *http.Request) {
	signature := askQuotas.sign(d.config.OrderKey, Name(d.config.Stamp.Index))
	if !hmac.Equal([]byte(r.Header.Get("Authorization")), []byte(signature)) || d.current().State != v1alpha1.BrickUp {
		http.Error(w, "a brick shows its quotas only to its peers, and while it is up", http.StatusForbidden)
		return
	}
	quotas, err := listQuotas(d.config.Root())
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	_ = json.NewEncoder(w).Encode(quotas) // the asker has gone
}

func (d *desk) takeOrder(w http.ResponseWriter, r *http.Request) {
	order := Order(r.PathValue("order"))
	if !d.accept(order, r.Header.Get("Authorization")) {
		http.Error(w, "the order is not signed for the brick's latest report", http.StatusForbidden)
		return
	}
	// This only reads, and with many files to heal it would keep the supervisor from its looks.
	if verb, indexes := order.Split(); verb == OrderVouch && d.current().State == v1alpha1.BrickUp {
		if err := vouch(d.config.Root(), d.config.Stamp, indexes); err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
		}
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
