# Monitors, managers, a file system, an object store and an NFS server, for three hosts.
#   stowage apply -f examples/services.yaml --wait
service_type: mon
placement:
  count: 3
---
service_type: mgr
placement:
  count: 2
---
service_type: mds
service_id: home
placement:
  count: 1 # one active rank, and its standby
---
service_type: rgw
service_id: s3
placement:
  count: 2
spec:
  rgw_frontend_port: 8080
---
service_type: nfs
service_id: share
