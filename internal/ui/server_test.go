package ui

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stowage-dev/stowage/internal/ui/scene"
)

func start(t *testing.T) *Server {
	t.Helper()
	server, err := Listen(t.Context(), 0)
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan error)
	read := func(context.Context) (*scene.Scene, error) { return &scene.Scene{}, nil }
	go func() { done <- server.Serve(t.Context(), Cluster{Name: "our-context", Read: read}) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return server
}

func TestOnlyItsOwnPageWithTheKeyIsAnswered(t *testing.T) {
	server, other := start(t), start(t)
	address, err := url.Parse(server.URL)
	if err != nil || address.Hostname() != "127.0.0.1" {
		t.Fatalf("it listens at %s (%v)", server.URL, err)
	}
	key, port := "Bearer "+server.Key, ":"+address.Port()
	for name, c := range map[string]struct {
		method, path, host, origin, authorization string
		want                                      int
	}{
		"the page":              {want: http.StatusOK},
		"a script":              {path: "main.js", want: http.StatusOK},
		"the view":              {path: "view?page=-9&filter=x", authorization: key, want: http.StatusOK},
		"as localhost":          {path: "view", host: "localhost" + port, origin: "http://localhost" + port, authorization: key, want: http.StatusOK},
		"no key":                {path: "view", want: http.StatusUnauthorized},
		"an empty key":          {path: "view", authorization: "Bearer ", want: http.StatusUnauthorized},
		"another run's key":     {path: "view", authorization: "Bearer " + other.Key, want: http.StatusUnauthorized},
		"the key in the query":  {path: "view?key=" + server.Key, want: http.StatusUnauthorized},
		"another name":          {path: "view", host: "example.test" + port, authorization: key, want: http.StatusMisdirectedRequest},
		"another name, no key":  {host: "example.test" + port, want: http.StatusMisdirectedRequest},
		"another port's origin": {path: "view", origin: strings.TrimSuffix(other.URL, "/"), authorization: key, want: http.StatusForbidden},
		"a file's origin":       {path: "view", origin: "null", authorization: key, want: http.StatusForbidden},
		"a write":               {method: http.MethodPost, path: "view", authorization: key, want: http.StatusMethodNotAllowed},
	} {
		request, err := http.NewRequestWithContext(t.Context(), c.method, server.URL+c.path, nil)
		if err != nil {
			t.Fatal(err)
		}
		request.Host, request.Header = c.host, http.Header{"Origin": {c.origin}, "Authorization": {c.authorization}}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(response.Body)
		if err := errors.Join(err, response.Body.Close()); err != nil {
			t.Fatal(err)
		}
		shows := strings.Contains(string(body), "our-context")
		if response.StatusCode != c.want || shows != (c.want == http.StatusOK && c.authorization == key) || strings.Contains(string(body), server.Key) {
			t.Errorf("%s: status %d, want %d\n%s", name, response.StatusCode, c.want, body)
		}
		if header := response.Header; !strings.Contains(header.Get("Content-Security-Policy"), "frame-ancestors 'none'") || header.Get("Set-Cookie") != "" {
			t.Errorf("%s: headers %v", name, header)
		}
	}
}

func TestTheClusterIsReadOnlyAsOftenAsItCanBear(t *testing.T) {
	for _, c := range []struct {
		takes time.Duration
		want  int64
	}{{0, 300}, {2 * time.Second, 60}, {40 * time.Second, 6}} {
		synctest.Test(t, func(t *testing.T) {
			var readings atomic.Int64
			f := newFeed(t.Context(), func(context.Context) (*scene.Scene, error) {
				readings.Add(1)
				time.Sleep(c.takes)
				return &scene.Scene{}, nil
			})
			for range 600 {
				for range 3 {
					f.latest()
					synctest.Wait()
				}
				time.Sleep(time.Second)
			}
			time.Sleep(time.Hour)
			if got := readings.Load(); got != c.want {
				t.Errorf("three pages for ten minutes and none for an hour made %d readings of %v, want %d", got, c.takes, c.want)
			}
		})
	}
}

func TestASlowOrFailedReadingKeepsTheLastScene(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answers, first := make(chan error), &scene.Scene{}
		f := newFeed(t.Context(), func(context.Context) (*scene.Scene, error) {
			if err := <-answers; err != nil {
				return nil, err
			}
			return first, nil
		})
		f.latest()
		answers <- nil
		time.Sleep(shortestRest)
		f.latest()
		time.Sleep(time.Minute)
		if got := f.latest(); got.scene != first || got.waiting != time.Minute {
			t.Errorf("while the server is silent: %+v", got)
		}
		answers <- io.EOF
		synctest.Wait()
		if got := f.latest(); got.scene != first || !errors.Is(got.failure, io.EOF) || time.Since(got.seen) < time.Minute {
			t.Errorf("after a failure: %+v", got)
		}
	})
}
