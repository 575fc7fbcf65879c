# What a Prometheus without the Prometheus Operator needs in its configuration.
rule_files:
  - alerts.yaml
scrape_configs:
  - job_name: stowage
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [stowage-system]}
        selectors:
          - {role: pod, label: app.kubernetes.io/name=stowage}
    relabel_configs:
      - {source_labels: [__meta_kubernetes_pod_container_port_name, __meta_kubernetes_pod_phase], regex: metrics;Running, action: keep}
      - {source_labels: [__meta_kubernetes_pod_name], target_label: pod}
