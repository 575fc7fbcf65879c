package metrics

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/internal/reconcile"
)

// separator is in no label's value, since it is not UTF-8.
const separator = "\xff"

// family is one metric. Its name and labels are as much a promise as a flag is.
//
// No label is called node, namespace or pod: Prometheus is usually set up to give those to the target.
type family struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func gauge(name, help string, labels ...string) family {
	return family{prometheus.NewDesc(name, help, labels, nil), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) family {
	return family{prometheus.NewDesc(name, help, labels, nil), prometheus.CounterValue}
}

type series struct {
	family
	labels string
}

// sheet holds the values of one scrape. It adds up those of one series, since a series given twice would fail the scrape.
type sheet map[series]float64

func (s sheet) add(f family, value float64, labels ...string) {
	s[series{f, strings.Join(labels, separator)}] += value
}

// status adds the condition that is true, and its reason, to an object's labels. Both are empty until its controller has seen it.
func (s sheet) status(f family, conditions []metav1.Condition, labels ...string) {
	outcome, _ := reconcile.Read(conditions, 0)
	s.add(f, 1, append(labels, outcome.Condition, outcome.Reason)...)
}

func (s sheet) timestamp(f family, at *metav1.Time, labels ...string) {
	if at != nil {
		s.add(f, float64(at.Unix()), labels...)
	}
}

func (s sheet) send(to chan<- prometheus.Metric) {
	for one, value := range s {
		metric, err := prometheus.NewConstMetric(one.desc, one.kind, value, strings.Split(one.labels, separator)...)
		if err != nil {
			metric = prometheus.NewInvalidMetric(one.desc, err)
		}
		to <- metric
	}
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
