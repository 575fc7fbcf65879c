placement:
  host_pattern: '*'
service_name: ceph-exporter
service_type: ceph-exporter
spec:
  prio_limit: 5
  stats_period: 5
---
placement:
  host_pattern: '*'
service_name: crash
service_type: crash
---
placement:
  count: 1
service_name: mgr
service_type: mgr
---
placement:
  count: 1
service_name: mon
service_type: mon
---
service_name: osd
service_type: osd
spec:
  filter_logic: AND
  objectstore: bluestore
unmanaged: true
---
placement:
  host_pattern: '*'
service_id: bulk
service_name: osd.bulk
service_type: osd
spec:
  data_devices:
    all: true
  filter_logic: AND
  objectstore: bluestore
---
placement:
  count: 3
  hosts:
  - stor-b.example.test
service_id: store
service_name: rgw.store
service_type: rgw
spec:
  rgw_exit_timeout_secs: 120
  rgw_frontend_port: 80
