// Package ui serves the live page of `stowage ui`: on loopback, read-only, and only to whoever has its key.
package ui

import (
	"context"
	"crypto/rand"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/stowage-dev/stowage/internal/ui/scene"
)

//go:embed web
var web embed.FS

const (
	headerTimeout  = 10 * time.Second
	maxHeaderBytes = 64 << 10
)

// Cluster is what the page shows.
type Cluster struct {
	// Name heads the page.
	Name string
	Read func(context.Context) (*scene.Scene, error)
	// Explain words a failure of Read for the user.
	Explain func(error) string
}

// Server is a page that has its port.
type Server struct {
	// URL is no secret. Key is one, and is new for each Server.
	URL, Key string

	listener net.Listener
}

// Listen takes a port of loopback. With 0 it takes any that is free.
func Listen(ctx context.Context, port uint16) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp4", "127.0.0.1:"+strconv.Itoa(int(port)))
	if err != nil {
		return nil, err
	}
	return &Server{URL: "http://" + listener.Addr().String() + "/", Key: rand.Text(), listener: listener}, nil
}

// Serve answers until ctx ends, and gives the port back.
func (s *Server) Serve(ctx context.Context, cluster Cluster) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	files, err := fs.Sub(web, "web")
	if err != nil {
		return errors.Join(err, s.listener.Close())
	}
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(files))
	routes.Handle("GET /view", withKey(s.Key, viewer{cluster, newFeed(ctx, cluster.Read)}.serve))
	port := strconv.Itoa(s.listener.Addr().(*net.TCPAddr).Port)
	server := &http.Server{Handler: sameOrigin(port, routes), ReadHeaderTimeout: headerTimeout, MaxHeaderBytes: maxHeaderBytes}
	context.AfterFunc(ctx, func() { _ = server.Close() }) // no answer is worth waiting for
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// view is all that the page draws. It is private to the page, whose types.js describes it.
type view struct {
	Name string `json:"name"`
	// Failure says why the last reading failed. The scene is then an older one, or absent.
	Failure string `json:"failure,omitempty"`
	// Age is the scene's, and Waiting that of the reading under way, in seconds.
	Age     int            `json:"age"`
	Waiting int            `json:"waiting"`
	Scene   *scene.Scene   `json:"scene,omitempty"`
	Listing *scene.Listing `json:"listing,omitempty"`
}

type viewer struct {
	Cluster
	feed *feed
}

func (v viewer) serve(w http.ResponseWriter, r *http.Request) {
	latest := v.feed.latest()
	answer := view{Name: v.Name, Scene: latest.scene, Waiting: int(latest.waiting.Seconds())}
	if latest.failure != nil {
		answer.Failure = v.Explain(latest.failure)
	}
	if latest.scene != nil {
		asked := r.URL.Query()
		page, _ := strconv.Atoi(asked.Get("page")) // the first, if there is no number
		answer.Listing = new(latest.scene.Find(scene.Query{Search: asked.Get("search"), Filter: scene.Filter(asked.Get("filter")), Page: page}))
		answer.Age = int(time.Since(latest.seen).Seconds())
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // only a page that has gone fails this
}
