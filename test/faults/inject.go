package faults

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var (
	errRefused   = apierrors.NewServiceUnavailable("the server is down")
	errLostReply = apierrors.NewTimeoutError("the answer was lost", 0)
)

// suffer makes one of the controllers' calls, under the fault that the plan has for it.
func (r *Run) suffer(c call) error {
	if r.killed {
		return ErrKilled
	}
	f := r.pick(c)
	if f != none {
		r.struck++
		r.logf("FAULT %s: %s %s", f, c.verb, c.key)
	}
	switch f {
	case refusal:
		return errRefused
	case conflict:
		r.check(r.journal.touch(c.key))
	case recreation:
		r.recreate(c.key)
	case restart, lostReply:
		if c.object != nil {
			c.object = c.object.DeepCopyObject().(client.Object)
		}
	}
	if c.verb == read {
		return r.read(c)
	}
	err := r.write(c, f)
	if err != nil && r.plan.nth > 0 {
		return err // it was not the nth write, which is still to come
	}
	switch f {
	case restart:
		r.killed = true
		return ErrKilled
	case lostReply:
		return errLostReply
	}
	return err
}

func (r *Run) read(c call) error {
	r.reads[c.key.GroupVersionKind] = true
	if c.object != nil && slices.Contains(r.cast.Distrusted, c.key.Kind) && r.oneIn(8, r.dice.reads) && r.journal.now.objects[c.key] != nil {
		past := r.journal.past(c.key)
		r.struck++
		r.missed = true
		r.logf("FAULT stale read: %s", c.key)
		return overwrite(c.object, past[r.dice.reads.IntN(len(past))])
	}
	if r.plan.name == "" {
		return c.send(c.object) // in peace the server answers, which tries the controllers' rights
	}
	return r.journal.record(c)
}

func (r *Run) write(c call, f fault) error {
	before := r.journal.now.objects[c.key]
	if err := r.journal.record(c); err != nil {
		return err
	}
	r.writes++
	w := Write{Kind: c.key.Kind, Name: c.key.Name, before: before, after: r.journal.now.objects[c.key]}
	w.Changed = changedFields(c.verb, w.before, w.after)
	r.logf("%s %s %s %s", c.verb, c.key, w.Changed, stage(c.object))
	r.keepPromises(c, f, w)
	return nil
}

func (r *Run) recreate(k key) {
	r.check(r.journal.recreate(k, slices.Contains(r.cast.Restored, k.Kind)))
}

func (r *Run) recreatable(k key) bool {
	now := r.journal.now.objects[k]
	return now != nil && now.GetDeletionTimestamp() == nil && slices.Contains(slices.Concat(r.cast.Restored, r.cast.Reapplied), k.Kind)
}

// possible keeps the faults that can befall a call.
func (r *Run) possible(c call, faults []fault) []fault {
	return slices.DeleteFunc(slices.Clone(faults), func(f fault) bool {
		return c.verb == read && f != refusal || f == conflict && r.journal.now.objects[c.key] == nil || f == recreation && !r.recreatable(c.key)
	})
}

func (r *Run) pick(c call) fault {
	switch {
	case r.calm:
	case r.plan.seed != 0:
		return r.pickAtRandom(c)
	case r.plan.nth > 0:
		if c.verb != read && r.writes+1 == r.plan.nth {
			return r.plan.faults[0]
		}
	default:
		return r.pickOnce(c)
	}
	return none
}

// pickOnce strikes each place only once with each fault, so that a step of several writes gets through in the end.
func (r *Run) pickOnce(c call) fault {
	faults := r.possible(c, r.plan.faults)
	if len(faults) == 0 {
		return none
	}
	place := callers() + c.key.Kind
	if c.verb != read {
		place += c.key.Name + stage(c.object)
	}
	if r.visits[place]++; r.visits[place] > len(faults) {
		return none
	}
	return faults[r.visits[place]-1]
}

func (r *Run) pickAtRandom(c call) fault {
	if r.outage == 0 && c.verb == read && r.oneIn(60, r.dice.reads) {
		r.outage = 1 + r.dice.reads.IntN(4)
	}
	switch {
	case r.outage > 0:
		r.outage--
		return refusal
	case c.verb != read && r.oneIn(5, r.dice.writes):
		faults := r.possible(c, writeFaults)
		return faults[r.dice.writes.IntN(len(faults))]
	}
	return none
}

// callers names the chain of calls from the start of the pass.
func callers() string {
	var chain [64]uintptr
	all := chain[:runtime.Callers(0, chain[:])]
	if end := slices.IndexFunc(all, func(pc uintptr) bool { return strings.HasSuffix(runtime.FuncForPC(pc).Name(), "faults.(*Run).pass") }); end >= 0 {
		all = all[:end]
	}
	return fmt.Sprint(all)
}

// summary is the part of a status that all our kinds share.
type summary struct {
	Status struct {
		Step       string             `json:"step"`
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// stage tells apart the writes of a status, which one line of code makes for every step.
func stage(object client.Object) string {
	var s summary
	if convert(object, &s) != nil || len(s.Status.Conditions) == 0 {
		return s.Status.Step
	}
	return strings.TrimSpace(s.Status.Step + " " + s.Status.Conditions[0].Reason)
}
