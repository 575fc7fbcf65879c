package faults

import (
	"io"
	"net/http"
	"slices"
	"strings"
)

// wire carries the requests of one life of a Role.
type wire struct {
	loop *Loop
	// hasRead is true once it has asked for its StorageNode.
	dead, hasRead bool
	watches       []io.Closer
}

func (w *wire) around(next http.RoundTripper) http.RoundTripper { return tap{w, next} }

// tap is a wire at one transport.
type tap struct {
	wire *wire
	next http.RoundTripper
}

func (t tap) RoundTrip(request *http.Request) (*http.Response, error) {
	w, l := t.wire, t.wire.loop
	l.turn.Lock()
	defer l.turn.Unlock()
	if w.dead {
		return nil, ErrKilled
	}
	f := l.pick(request)
	if f != none {
		l.struck++
	}
	switch {
	case f == refusal:
		return nil, errRefused
	case request.Method != http.MethodGet:
		return t.write(request, f)
	}
	response, err := t.next.RoundTrip(request)
	if err == nil && request.URL.Query().Has("watch") {
		w.watches = append(w.watches, response.Body)
	}
	w.hasRead = w.hasRead || strings.HasSuffix(request.URL.Path, "/storagenodes/"+l.Node)
	return response, err
}

// pick has every write end in a restart. Other faults strike each kind of request in turn, once between two Untils.
func (l *Loop) pick(request *http.Request) fault {
	faults := slices.DeleteFunc(slices.Clone(l.plan.faults), func(f fault) bool {
		return request.Method == http.MethodGet && f != refusal || request.Method == http.MethodPost && (f == conflict || f == recreation)
	})
	if slices.Contains(faults, restart) {
		return restart
	}
	kind := request.Method + request.URL.Path + request.URL.Query().Get("watch")
	if l.visits[kind]++; l.visits[kind] > len(faults) {
		return none
	}
	return faults[l.visits[kind]-1]
}

func (t tap) write(request *http.Request, f fault) (*http.Response, error) {
	l, k := t.wire.loop, t.wire.loop.key()
	l.check(l.journal.note(k))
	switch exists := l.journal.now.objects[k] != nil; {
	case f == conflict && exists:
		l.check(l.journal.touch(k))
	case f == recreation && exists:
		l.check(l.journal.recreate(k, true))
	}
	before := l.journal.now.objects[k]
	response, err := t.next.RoundTrip(request)
	if err != nil || response.StatusCode >= http.StatusBadRequest {
		return response, err
	}
	l.writes++
	l.check(l.journal.note(k))
	for _, path := range changedFields(change, before, l.journal.now.objects[k]) {
		if !slices.ContainsFunc(l.role.MayChange, func(own string) bool { return strings.HasPrefix(path, own) }) {
			l.Errorf("%s of %s is not the role's to change", path, k)
		}
	}
	switch f {
	case conflict, recreation:
		l.Errorf("%s was written without a conflict check", k)
	case restart, lostReply:
		t.wire.dead = f == restart
		_ = response.Body.Close()
		return nil, errLostReply
	}
	return response, nil
}

// cutWatches loses the events of whatever the story does next.
func (w *wire) cutWatches() {
	for _, watch := range w.watches {
		_ = watch.Close()
	}
	w.watches = nil
}
