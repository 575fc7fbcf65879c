# A gateway for each host that has the label "edge".
#   stowage host label add n1 edge
#   stowage apply -f examples/gateways-by-label.yaml
service_type: rgw
service_id: edge
placement:
  label: edge
config:
  rgw_max_concurrent_requests: 2048
