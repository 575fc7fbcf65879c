# Cases for `promtool test rules`. Beside what must fire, each has series that must not.
rule_files: [../../../deploy/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a change of leader, then none
    interval: 1m
    input_series:
      - {series: 'stowage_leader{role="operator", instance="a"}', values: 1x10 stale}
      - {series: 'stowage_leader{role="operator", instance="b"}', values: 0x12 1x10 0x20}
      - {series: 'stowage_leader{role="provisioner", instance="c"}', values: 1x60}
    alert_rule_test:
      - {eval_time: 12m, alertname: StowageOperatorDown}
      - eval_time: 30m
        alertname: StowageOperatorDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No operator is at work, or Prometheus cannot reach it. I/O goes on, but the alerts on disks, pools and cores are blind.
              command: kubectl get pods --all-namespaces -l app.kubernetes.io/name=stowage,app.kubernetes.io/component=operator

  - name: a provisioner is missed only while there is a pool
    interval: 1m
    input_series:
      - {series: 'stowage_pool_status{pool="p"}', values: _x20 1x60}
      - {series: 'stowage_leader{role="provisioner"}', values: _x22 1x20 stale}
      - {series: 'stowage_leader{role="operator"}', values: 1x80}
    alert_rule_test:
      - {eval_time: 19m, alertname: StowageProvisionerDown}
      - {eval_time: 40m, alertname: StowageProvisionerDown}
      - eval_time: 55m
        alertname: StowageProvisionerDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No provisioner is at work, or Prometheus cannot reach it. Volumes are not made, deleted or taken from lost nodes.
              command: kubectl get pods --all-namespaces -l app.kubernetes.io/name=stowage,app.kubernetes.io/component=provisioner

  - name: restarts and node pods
    interval: 1m
    input_series:
      - {series: 'stowage_leader{role="operator", job="s", instance="a"}', values: 1 stale 0 stale 1 stale 1 stale 1 stale}
      - {series: 'process_start_time_seconds{job="s", instance="a"}', values: 1 stale 2 stale 3 stale 4 stale 5 stale}
      - {series: 'stowage_leader{role="provisioner", job="s", instance="b"}', values: 1x20}
      - {series: 'process_start_time_seconds{job="s", instance="b"}', values: 1x5 2x15}
      - {series: 'process_start_time_seconds{job="other", instance="c"}', values: 1+1x20}
      - {series: 'stowage_node_pods_wanted{role="agent"}', values: 5x20}
      - {series: 'stowage_node_pods_ready{role="agent"}', values: 3x20}
      - {series: 'stowage_node_pods_wanted{role="node-plugin"}', values: 5x20}
      - {series: 'stowage_node_pods_ready{role="node-plugin"}', values: 5x10 2x10}
    alert_rule_test:
      - eval_time: 20m
        alertname: StowageRestarting
        exp_alerts:
          - exp_labels: {severity: warning, role: operator}
            exp_annotations:
              summary: The operator keeps restarting, and each restart makes its other alerts wait anew.
              command: kubectl get pods --all-namespaces -l app.kubernetes.io/name=stowage,app.kubernetes.io/component=operator
      - eval_time: 20m
        alertname: StowageNodePodsDown
        exp_alerts:
          - exp_labels: {severity: warning, role: agent}
            exp_annotations:
              summary: The agent is not ready on 2 of its hosts.
              command: kubectl get pods --all-namespaces -o wide -l app.kubernetes.io/name=stowage,app.kubernetes.io/component=agent

  - name: disks
    interval: 1m
    input_series:
      - {series: 'stowage_disk_problem{host="n1", device="sda", id="a", problem="Failing", instance="x"}', values: 1x70}
      - {series: 'stowage_disk_problem{host="n1", device="sdb", id="b", problem="Suspect"}', values: 1x70}
      - {series: 'stowage_disk_problem{host="n1", id="c", problem="Missing"}', values: 1x70}
      - {series: 'stowage_disk_problem{host="n2", device="sda", id="d", problem="Unreadable"}', values: _x68 1x2}
      - {series: 'stowage_drive_group_status{drive_group="hdd", condition="Stalled", reason="PrepareFailed"}', values: 1x70}
      - {series: 'stowage_drive_group_status{drive_group="ssd", condition="Reconciling", reason="AwaitingOSDs"}', values: 1x70}
    alert_rule_test:
      - eval_time: 70m
        alertname: StowageDiskFailing
        exp_alerts:
          - exp_labels: {severity: warning, host: n1, device: sda, id: a, problem: Failing}
            exp_annotations: {summary: Disk sda of n1 is failing. Replace it., command: stowage device ls n1 -o wide}
      - eval_time: 70m
        alertname: StowageDiskSuspect
        exp_alerts:
          - exp_labels: {severity: info, host: n1, device: sdb, id: b}
            exp_annotations: {summary: Disk sdb of n1 has media errors or is nearly worn out. Have a spare ready., command: stowage device ls n1 -o wide}
      - eval_time: 70m
        alertname: StowageDiskMissing
        exp_alerts:
          - exp_labels: {severity: warning, host: n1, id: c}
            exp_annotations: {summary: "Disk c, which an OSD or a brick has, is gone from n1.", command: stowage device ls n1 -o wide}
      - eval_time: 70m
        alertname: StowageDriveGroupStalled
        exp_alerts:
          - exp_labels: {severity: warning, drive_group: hdd, reason: PrepareFailed}
            exp_annotations: {summary: Drive group hdd needs a person (PrepareFailed)., command: kubectl describe drivegroup hdd}

  - name: removals that are stuck, slow, suspended, stalled and waiting for a disk
    interval: 1m
    input_series:
      - {series: 'stowage_removal_status{removal="a", osd="1", step="Draining", condition="Reconciling"}', values: 1x125}
      - {series: 'stowage_removal_remaining_pgs{removal="a", osd="1"}', values: 14x125}
      - {series: 'stowage_removal_status{removal="b", osd="2", step="Draining", condition="Reconciling"}', values: 1x125}
      - {series: 'stowage_removal_remaining_pgs{removal="b", osd="2"}', values: 14x50 13x50 12x50}
      - {series: 'stowage_removal_status{removal="c", osd="3", step="Draining", condition="Stalled", reason="Suspended"}', values: 1x125}
      - {series: 'stowage_removal_remaining_pgs{removal="c", osd="3"}', values: 14x125}
      - {series: 'stowage_removal_status{removal="d", osd="4", step="Preflight", condition="Stalled", reason="NoRoom"}', values: 1x125}
      - {series: 'stowage_removal_status{removal="e", osd="5", host="n1", step="AwaitingDisk", condition="Reconciling"}', values: 1x125}
      - {series: 'stowage_removal_remaining_pgs{removal="e", osd="5"}', values: 0x125}
    alert_rule_test:
      - {eval_time: 119m, alertname: StowageDrainStuck}
      - eval_time: 125m
        alertname: StowageDrainStuck
        exp_alerts:
          - exp_labels: {severity: warning, removal: a, osd: "1"}
            exp_annotations: {summary: The drain of osd.1 has not advanced for two hours., command: stowage osd rm status}
      - eval_time: 125m
        alertname: StowageRemovalStalled
        exp_alerts:
          - exp_labels: {severity: warning, osd: "4", reason: NoRoom}
            exp_annotations: {summary: The removal of osd.4 needs a person (NoRoom)., command: stowage osd rm status}
      - eval_time: 125m
        alertname: StowageDiskAwaited
        exp_alerts:
          - exp_labels: {severity: info, osd: "5", host: n1}
            exp_annotations: {summary: The replacement of osd.5 waits for a new disk in n1., command: stowage osd rm status}

  - name: the health of pools
    interval: 1m
    input_series:
      - {series: 'stowage_pool_health{pool="p", health="Unavailable"}', values: 1x20}
      - {series: 'stowage_pool_health{pool="q", health="Unavailable"}', values: 0x20}
      - {series: 'stowage_pool_health{pool="q", health="Degraded"}', values: 1x20}
      - {series: 'stowage_brick_up{pool="p", brick="0", host="n1"}', values: 0x20}
      - {series: 'stowage_brick_up{pool="q", brick="0", host="rebooting"}', values: 1x10 0x10}
      - {series: 'stowage_pool_status{pool="p", condition="Stalled", reason="BrickRefused"}', values: 1x20}
      - {series: 'stowage_pool_status{pool="q", condition="Stalled", reason="SplitBrain"}', values: 1x20}
      - {series: 'stowage_pool_status{pool="r", condition="Stalled", reason="Suspended"}', values: 1x20}
      - {series: 'stowage_pool_split_brains{pool="p"}', values: 0x20}
      - {series: 'stowage_pool_split_brains{pool="q"}', values: 2x20}
      - {series: 'stowage_pool_operation_status{pool="p", operation="p-expand", condition="Stalled", reason="Refused"}', values: 1x20}
      - {series: 'stowage_pool_operation_status{pool="q", operation="q-expand", condition="Stalled", reason="Suspended"}', values: 1x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: StowagePoolUnavailable
        exp_alerts:
          - exp_labels: {severity: critical, pool: p}
            exp_annotations: {summary: Some or all files of pool p cannot be read or written., command: stowage pool describe p}
      - eval_time: 20m
        alertname: StowageBrickDown
        exp_alerts:
          - exp_labels: {severity: warning, pool: p, brick: "0", host: n1}
            exp_annotations: {summary: Brick 0 of pool p does not serve., command: stowage pool describe p}
      - eval_time: 20m
        alertname: StowagePoolStalled
        exp_alerts:
          - exp_labels: {severity: warning, pool: p, reason: BrickRefused}
            exp_annotations: {summary: Pool p needs a person (BrickRefused)., command: stowage pool describe p}
      - eval_time: 20m
        alertname: StowageSplitBrain
        exp_alerts:
          - exp_labels: {severity: critical, pool: q}
            exp_annotations: {summary: Pool q has files whose copies disagree (2). They cannot be read until a person chooses., command: stowage pool heal q}
      - eval_time: 20m
        alertname: StowagePoolOperationStalled
        exp_alerts:
          - exp_labels: {severity: warning, pool: p, operation: p-expand, reason: Refused}
            exp_annotations: {summary: Operation p-expand needs a person (Refused)., command: kubectl describe pooloperation p-expand}

  - name: heals and certificates
    interval: 1m
    input_series:
      - {series: 'stowage_pool_pending_heals{pool="stuck"}', values: 9x125}
      - {series: 'stowage_brick_up{pool="stuck", brick="0"}', values: 1x125}
      - {series: 'stowage_pool_pending_heals{pool="healing"}', values: 200-1x125}
      - {series: 'stowage_brick_up{pool="healing", brick="0"}', values: 1x125}
      - {series: 'stowage_pool_pending_heals{pool="healed"}', values: 0x125}
      - {series: 'stowage_brick_up{pool="healed", brick="0"}', values: 1x125}
      - {series: 'stowage_pool_pending_heals{pool="degraded"}', values: 1+1x125}
      - {series: 'stowage_brick_up{pool="degraded", brick="0"}', values: 1x125}
      - {series: 'stowage_brick_up{pool="degraded", brick="1"}', values: 0x125}
      - {series: 'stowage_pool_certificate_expiry_timestamp_seconds{pool="p"}', values: 2500000x125}
      - {series: 'stowage_pool_certificate_expiry_timestamp_seconds{pool="q"}', values: 2700000x125}
    alert_rule_test:
      - eval_time: 125m
        alertname: StowageHealStuck
        exp_alerts:
          - exp_labels: {severity: warning, pool: stuck}
            exp_annotations: {summary: "Every brick of pool stuck is up, and still its pending heals (9) do not fall.", command: stowage pool heal stuck}
      - eval_time: 125m
        alertname: StowagePoolCertificatesEnding
        exp_alerts:
          - exp_labels: {severity: warning, pool: p}
            exp_annotations:
              summary: The certificates of pool p end within 30 days, and should have been renewed. Is the pool suspended?
              command: stowage pool describe p

  - name: one set fills while the pool is half empty
    interval: 1m
    input_series:
      - {series: 'stowage_pool_set_capacity_bytes{pool="p", set="0"}', values: 100x40}
      - {series: 'stowage_pool_set_free_bytes{pool="p", set="0"}', values: 99x40}
      - {series: 'stowage_pool_set_capacity_bytes{pool="p", set="1"}', values: 100x40}
      - {series: 'stowage_pool_set_free_bytes{pool="p", set="1"}', values: 16x16 14x16 4x6}
    alert_rule_test:
      - {eval_time: 16m, alertname: StowagePoolFilling}
      - {eval_time: 33m, alertname: StowagePoolFull}
      - eval_time: 33m
        alertname: StowagePoolFilling
        exp_alerts:
          - exp_labels: {severity: warning, pool: p}
            exp_annotations: {summary: The fullest set of pool p has 14% free., command: stowage pool describe p}
      - eval_time: 40m
        alertname: StowagePoolFull
        exp_alerts:
          - exp_labels: {severity: critical, pool: p}
            exp_annotations: {summary: The fullest set of pool p has 4% free. Writes are about to fail., command: stowage pool describe p}

  - name: volumes
    interval: 1m
    input_series:
      - {series: 'stowage_volume_requests_pending{request="Create"}', values: 1x60}
      - {series: 'stowage_volume_requests_pending{request="Resize"}', values: 1x40 0 1x20}
      - {series: 'stowage_volumes_over_size{pool="p"}', values: 2x60}
      - {series: 'stowage_volumes_over_size{pool="q"}', values: 0x60}
      - {series: 'stowage_volumes_fencing{pool="p"}', values: 1x60}
      - {series: 'stowage_volumes_fencing{pool="q"}', values: 0x50 1x10}
      - {series: 'stowage_volumes_upkeep_timestamp_seconds{pool="p"}', values: 0x60}
      - {series: 'stowage_pool_health{pool="p", health="Unavailable"}', values: 0x60}
      - {series: 'stowage_volumes_upkeep_timestamp_seconds{pool="q"}', values: 0+60x60}
      - {series: 'stowage_volumes_upkeep_timestamp_seconds{pool="down"}', values: 0x60}
      - {series: 'stowage_pool_health{pool="down", health="Unavailable"}', values: 1x60}
    alert_rule_test:
      - eval_time: 60m
        alertname: StowageVolumeRequestsWaiting
        exp_alerts:
          - exp_labels: {severity: warning, request: Create}
            exp_annotations:
              summary: Requests to create a volume have been waiting for half an hour.
              command: kubectl get events --all-namespaces --field-selector reportingComponent=pool.stowage.dev
      - eval_time: 60m
        alertname: StowageVolumeOverSize
        exp_alerts:
          - exp_labels: {severity: info, pool: p}
            exp_annotations: {summary: Pool p has volumes that hold more than their size (2)., command: stowage volume ls p}
      - eval_time: 60m
        alertname: StowageFencingStuck
        exp_alerts:
          - exp_labels: {severity: warning, pool: p}
            exp_annotations:
              summary: An image in pool p has yet to leave its lost node, and its pod cannot start.
              command: kubectl get events --all-namespaces --field-selector reason=FencingFailed
      - eval_time: 60m
        alertname: StowageUpkeepStopped
        exp_alerts:
          - exp_labels: {severity: warning, pool: p}
            exp_annotations: {summary: "The provisioner does not get through to pool p, so its volumes' quotas are not kept.", command: stowage volume ls p}

  - name: cores
    interval: 1m
    input_series:
      - {series: 'stowage_core_layout_status{layout="fast", condition="Stalled", reason="DoesNotFit"}', values: 1x60}
      - {series: 'stowage_core_layout_status{layout="slow", condition="Reconciling", reason="Held"}', values: 1x60}
      - {series: 'stowage_core_problem{host="n1", reason="NotAudited"}', values: 1x60}
      - {series: 'stowage_core_problem{host="n2", reason="CoreDenied"}', values: _x55 1x5}
      - {series: 'stowage_core_drift_found_total{host="n1"}', values: 0+1x60}
      - {series: 'stowage_core_drift_found_total{host="n2"}', values: 50x35 51x25}
      - {series: 'stowage_core_daemons{host="n1", locality="Far"}', values: 2x60}
      - {series: 'stowage_core_daemons{host="n2", locality="Far"}', values: 0x60}
      - {series: 'stowage_core_daemons{host="n2", locality="Unknown"}', values: 3x60}
    alert_rule_test:
      - eval_time: 60m
        alertname: StowageCoreLayoutStalled
        exp_alerts:
          - exp_labels: {severity: warning, layout: fast, reason: DoesNotFit}
            exp_annotations: {summary: Core layout fast needs a person (DoesNotFit)., command: kubectl describe corelayout fast}
      - eval_time: 60m
        alertname: StowageCoreProblem
        exp_alerts:
          - exp_labels: {severity: warning, host: n1, reason: NotAudited}
            exp_annotations: {summary: The core keeper of n1 reports NotAudited., command: stowage cores describe n1}
      - eval_time: 60m
        alertname: StowageCoresDrifting
        exp_alerts:
          - exp_labels: {severity: warning, host: n1}
            exp_annotations: {summary: Something on n1 keeps moving containers to the wrong CPUs., command: stowage cores describe n1}
      - eval_time: 60m
        alertname: StowageDaemonFarFromDisk
        exp_alerts:
          - exp_labels: {severity: info, host: n1}
            exp_annotations: {summary: OSDs or bricks on n1 run outside the NUMA node of their disks (2)., command: stowage cores describe n1}
