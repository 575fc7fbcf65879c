package overview

import apierrors "k8s.io/apimachinery/pkg/api/errors"

// Report is `stowage status`. A part is nil if the cluster has no such thing, or if Forbidden names it.
type Report struct {
	Ceph      *Ceph         `json:"ceph"`
	Pools     []Pool        `json:"pools,omitempty"`
	Layouts   []Layout      `json:"core_layouts,omitempty"`
	Hosts     *Hosts        `json:"hosts"`
	Disks     *Disks        `json:"disks"`
	Stowage   *Installation `json:"stowage"`
	Removals  []Removal     `json:"osd_removals,omitempty"`
	Attention []Finding     `json:"attention"`
	// Forbidden names the parts that the user may not read.
	Forbidden []string `json:"forbidden,omitempty"`

	denial error
}

// Finding is something that needs a person's attention.
type Finding struct {
	Subject string `json:"subject"`
	Message string `json:"message"`
	// Severe marks a check that Ceph calls an error.
	Severe bool `json:"-"`
}

// NewReport returns an empty report.
func NewReport() *Report { return &Report{Attention: []Finding{}} }

// Note adds something that needs attention.
func (r *Report) Note(subject, message string) {
	r.Attention = append(r.Attention, Finding{Subject: subject, Message: message})
}

// Forgive lets the report go on without a part that the user may not read. Any other error it returns.
func (r *Report) Forgive(part string, err error) error {
	if !apierrors.IsForbidden(err) {
		return err
	}
	r.Forbidden = append(r.Forbidden, part)
	if r.denial == nil {
		r.denial = err
	}
	return nil
}

// Denied is the first refusal, if refusals have left nothing to show.
func (r *Report) Denied() error {
	if r.Ceph != nil || r.Hosts != nil {
		return nil
	}
	return r.denial
}
