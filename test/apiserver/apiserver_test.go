package apiserver

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

func TestAWriteThatTimedOutIsSentAgain(t *testing.T) {
	statuses := make(chan int, 2)
	statuses <- http.StatusGatewayTimeout
	statuses <- http.StatusCreated
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(<-statuses) }))
	defer server.Close()
	config := &rest.Config{Host: server.URL, WrapTransport: func(next http.RoundTripper) http.RoundTripper { return patient{next} }}
	if err := kubernetes.NewForConfigOrDie(config).RESTClient().Post().Body([]byte("{}")).Do(t.Context()).Error(); err != nil {
		t.Error(err)
	}
}
