package metrics_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stowage-dev/stowage/test/expect"
	"github.com/stowage-dev/stowage/test/tools"
)

// prometheus is the address of a real one.
type prometheus string

func listen(t *testing.T, host string) net.Listener {
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", host+":0")
	must(t, err)
	return listener
}

// startPrometheus runs the shipped configuration, hurried and given a way to the API server.
func startPrometheus(t *testing.T, kubeconfig string) prometheus {
	program, err := tools.Path(t.Context(), "prometheus")
	must(t, err)
	dir := t.TempDir()
	config := "global: {scrape_interval: 3s, evaluation_interval: 3s}\n" +
		strings.Replace(read(t, monitoring+"prometheus.yaml"), "- role: pod\n", "- role: pod\n        kubeconfig_file: "+kubeconfig+"\n", 1)
	must(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "alerts.yaml"), []byte(read(t, monitoring+"alerts.yaml")), 0o600))

	// It cannot say which port it was given. No other test takes ports on this loopback address.
	free := listen(t, "127.0.0.90")
	must(t, free.Close())
	var log strings.Builder
	cmd := exec.CommandContext(t.Context(), program, "--web.listen-address="+free.Addr().String(), "--log.level=warn")
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = dir, &log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(t, cmd.Start())
	t.Cleanup(func() {
		if err := cmd.Wait(); t.Failed() {
			t.Log("Prometheus:", err, log.String())
		}
	})
	return prometheus(free.Addr().String())
}

// query returns the labels of each series in the answer.
func (p prometheus) query(ctx context.Context, expression string) (series []map[string]string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+string(p)+"/api/v1/query?query="+url.QueryEscape(expression), nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct {
			Result []struct{ Metric map[string]string }
		}
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || answer.Error != "" {
		return nil, errors.Join(err, fmt.Errorf("%s: %s", response.Status, answer.Error))
	}
	for _, result := range answer.Data.Result {
		series = append(series, result.Metric)
	}
	return series, nil
}

// await returns an expression's first answer that has data.
func (p prometheus) await(t *testing.T, expression string) (series []map[string]string) {
	t.Helper()
	expect.Eventually(t, expression, func() (err error) {
		if series, err = p.query(t.Context(), expression); err == nil && len(series) == 0 {
			return errors.New("it has no data")
		}
		return err
	})
	return series
}
