# A small, quick Ceph with no disks selected. None of this tuning suits production.
apiVersion: v1
kind: ConfigMap
metadata: {name: rook-config-override, namespace: rook-ceph}
data:
  # Only what must be known before the monitors can be asked.
  config: |
    [global]
    mgr_initial_modules = nfs
    mgr_disabled_modules = alerts influx insights iostat localpool mirroring osd_perf_query osd_support restful selftest snap_schedule stats telegraf test_orchestrator zabbix
    paxos_propose_interval = 0.1
    paxos_min_wait = 0.01
    mon_data_avail_crit = 1
    mon_data_avail_warn = 1
    auth_allow_insecure_global_id_reclaim = false
---
apiVersion: ceph.rook.io/v1
kind: CephCluster
metadata: {name: rook-ceph, namespace: rook-ceph}
spec:
  cephVersion: {image: "localhost/ceph:v18.2.7", allowUnsupported: true}
  dataDirHostPath: /var/lib/rook
  skipUpgradeChecks: true
  mon: {count: 1, allowMultiplePerNode: true}
  mgr: {count: 1}
  crashCollector: {disable: true}
  # Debian has no ceph-exporter.
  monitoring: {enabled: false, metricsDisabled: true}
  storage: {useAllNodes: false, useAllDevices: false}
  cephConfig:
    global:
      bdev_flock_retry: "20"
      mgr_stats_period: "1"
      mgr_tick_period: "1"
      osd_pool_default_pg_autoscale_mode: "off"
      osd_pool_default_pg_num: "8"
    osd:
      bluestore_cache_autotune: "false"
      bluestore_cache_size: "67108864"
      osd_max_backfills: "8"
      osd_op_num_shards: "1"
      osd_op_num_threads_per_shard: "2"
      # The default scheduler benchmarks each new disk, and then holds recovery back.
      osd_op_queue: wpq
      osd_recovery_sleep_hdd: "0"
      osd_delete_sleep_hdd: "0"
      osd_delete_sleep_ssd: "0"
