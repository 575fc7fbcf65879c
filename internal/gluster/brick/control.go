package brick

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// Protocol is that of a brick that follows changes of layout, and knows the orders of a refill.
const Protocol = 1

// ReadyPath answers 200 while the brick is up.
const ReadyPath = "/ready"

const (
	reportPath = "/report"
	orderPath  = "/orders/"
	maxAnswer  = 16 << 20
)

// Report is what a brick says of itself.
type Report struct {
	VolumeID string              `json:"volumeID"`
	Index    int                 `json:"index"`
	State    v1alpha1.BrickState `json:"state"`
	Message  string              `json:"message,omitempty"`
	// Stamped is true while the storage bears this brick's stamp.
	Stamped bool `json:"stamped,omitempty"`
	// Nonce changes with every order and every start, so an order binds to the report that it answers.
	Nonce string `json:"nonce"`
	// Protocol is absent from a brick that is older than operations.
	Protocol int `json:"protocol,omitempty"`
	// Generation and Revision are those of the stamp, and else those that the brick was told.
	Generation int32 `json:"generation,omitempty"`
	Revision   int32 `json:"revision,omitempty"`
	// QuietSeconds is for how long the brick has been up with nothing to heal.
	QuietSeconds int64 `json:"quietSeconds,omitempty"`
	// UpSeconds is for how long the brick has been up without a break.
	UpSeconds int64 `json:"upSeconds,omitempty"`
	// Ledger is there while the brick serves, or is about to.
	Ledger *Ledger `json:"ledger,omitempty"`

	v1alpha1.PoolUsage `json:",inline"`
}

// ReconnectTime outlasts the 3 s between a client's attempts to reach a brick that it has lost.
const ReconnectTime = 5 * time.Second

// JustStarted tells whether the brick is up, but clients may still be without it.
func (r Report) JustStarted() bool {
	// Older bricks count only their quiet seconds, which a backlog resets, or none at all.
	counts := r.Protocol > 0 && (r.UpSeconds > 0 || r.PendingHeals == 0)
	return r.State == v1alpha1.BrickUp && counts && time.Duration(max(r.UpSeconds, r.QuietSeconds))*time.Second < ReconnectTime
}

// An Order is something that only the operator may ask of a brick.
type Order string

// The orders.
const (
	// OrderStamp formats and stamps storage that is still blank.
	OrderStamp Order = "stamp"
	// OrderHeal starts a sweep of the heal daemon.
	OrderHeal Order = "heal"
	// OrderMark has a brick hold all of another to be missing, and check that it does.
	OrderMark Order = "mark"
	// OrderVouch fails if a brick holds any of some others to be behind.
	OrderVouch Order = "vouch"
	// OrderQuotas has a brick take another's quotas, for which it restarts its server.
	OrderQuotas Order = "quotas"
)

// For returns the order with the indexes of the bricks that it is about.
func (o Order) For(indexes ...int) Order {
	for _, index := range indexes {
		o += Order("." + strconv.Itoa(index))
	}
	return o
}

// Split is the inverse of For. It leaves an order whole that has anything else after a dot.
func (o Order) Split() (Order, []int) {
	words := strings.Split(string(o), ".")
	var indexes []int
	for _, word := range words[1:] {
		index, err := strconv.ParseUint(word, 10, 16)
		if err != nil {
			return o, nil
		}
		indexes = append(indexes, int(index))
	}
	return Order(words[0]), indexes
}

func (o Order) sign(key, nonce string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(string(o) + " " + nonce))
	return hex.EncodeToString(mac.Sum(nil))
}

// Control talks to bricks at their control ports. Deadlines come from the caller.
type Control struct{}

// direct goes through no proxy, and keeps no connection to an address that another pod may get.
var direct = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// Report asks the brick at host:port how it is.
func (Control) Report(ctx context.Context, address string) (Report, error) {
	var report Report
	answer, err := call(ctx, http.MethodGet, address, reportPath, "")
	if err == nil {
		err = json.Unmarshal(answer, &report)
	}
	return report, err
}

// Order gives an order to the process that reported this nonce, and waits until it is carried out.
func (Control) Order(ctx context.Context, address string, order Order, key, nonce string) error {
	_, err := call(ctx, http.MethodPost, address, orderPath+string(order), order.sign(key, nonce))
	return err
}

func call(ctx context.Context, method, address, path, signature string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+address+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", signature)
	response, err := direct.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(strings.TrimSpace(string(answer)))
	}
	return answer, err
}
