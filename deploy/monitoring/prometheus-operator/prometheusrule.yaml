# `make generate` writes this from ../alerts.yaml.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: stowage
  labels:
    app.kubernetes.io/name: stowage
spec:
  groups:
    - name: stowage
      rules:
        - alert: StowageOperatorDown
          expr: absent(stowage_leader{role="operator"} == 1)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No operator is at work, or Prometheus cannot reach it. I/O goes on, but the alerts on disks, pools and cores are blind.
            command: kubectl get pods --all-namespaces -l app.kubernetes.io/name=stowage,app.kubernetes.io/component=operator
        - alert: StowageProvisionerDown
          expr: count(stowage_pool_status) unless on () stowage_leader{role="provisioner"} == 1
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: No provisioner is at work, or Prometheus cannot reach it. Volumes are not made, deleted or taken from lost nodes.
            command: kubectl get pods --all-namespaces -l app.kubernetes.io/name=stowage,app.kubernetes.io/component=provisioner
        - alert: StowageRestarting
          expr: |
            max by (role) (
              changes(process_start_time_seconds[30m])
              * on (job, instance) group_right () group by (job, instance, role) (last_over_time(stowage_leader[30m]))
            ) > 2
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: The {{ $labels.role }} keeps restarting, and each restart makes its other alerts wait anew.
            command: kubectl get pods --all-namespaces -l app.kubernetes.io/name=stowage,app.kubernetes.io/component={{ $labels.role }}
        - alert: StowageNodePodsDown
          expr: max by (role, pool) (stowage_node_pods_wanted - stowage_node_pods_ready) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The {{ $labels.role }} is not ready on {{ $value }} of its hosts.
            command: kubectl get pods --all-namespaces -o wide -l app.kubernetes.io/name=stowage,app.kubernetes.io/component={{ $labels.role }}

    - name: stowage-disks
      rules:
        - alert: StowageDiskFailing
          expr: max by (host, device, id, problem) (stowage_disk_problem{problem=~"Failing|Unreadable"})
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: Disk {{ $labels.device }} of {{ $labels.host }} is {{ $labels.problem | toLower }}. Replace it.
            command: stowage device ls {{ $labels.host }} -o wide
        - alert: StowageDiskSuspect
          expr: max by (host, device, id) (stowage_disk_problem{problem="Suspect"})
          for: 1h
          labels: {severity: info}
          annotations:
            summary: Disk {{ $labels.device }} of {{ $labels.host }} has media errors or is nearly worn out. Have a spare ready.
            command: stowage device ls {{ $labels.host }} -o wide
        - alert: StowageDiskMissing
          expr: max by (host, id) (stowage_disk_problem{problem="Missing"})
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Disk {{ $labels.id }}, which an OSD or a brick has, is gone from {{ $labels.host }}.
            command: stowage device ls {{ $labels.host }} -o wide
        - alert: StowageDriveGroupStalled
          expr: max by (drive_group, reason) (stowage_drive_group_status{condition="Stalled"})
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Drive group {{ $labels.drive_group }} needs a person ({{ $labels.reason }}).
            command: kubectl describe drivegroup {{ $labels.drive_group }}
        - alert: StowageRemovalStalled
          expr: max by (osd, reason) (stowage_removal_status{condition="Stalled", reason!="Suspended"})
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The removal of osd.{{ $labels.osd }} needs a person ({{ $labels.reason }}).
            command: stowage osd rm status
        - alert: StowageDrainStuck
          expr: |
            max by (removal, osd) (stowage_removal_remaining_pgs) >= max by (removal, osd) (stowage_removal_remaining_pgs offset 1h)
            and on (removal) stowage_removal_status{condition="Reconciling", step=~"Draining|Delegated"}
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: The drain of osd.{{ $labels.osd }} has not advanced for two hours.
            command: stowage osd rm status
        - alert: StowageDiskAwaited
          expr: max by (osd, host) (stowage_removal_status{step="AwaitingDisk", condition="Reconciling"})
          for: 1h
          labels: {severity: info}
          annotations:
            summary: The replacement of osd.{{ $labels.osd }} waits for a new disk in {{ $labels.host }}.
            command: stowage osd rm status

    - name: stowage-pools
      rules:
        - alert: StowagePoolUnavailable
          expr: max by (pool) (stowage_pool_health{health="Unavailable"}) == 1
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: Some or all files of pool {{ $labels.pool }} cannot be read or written.
            command: stowage pool describe {{ $labels.pool }}
        - alert: StowageBrickDown
          expr: max by (pool, brick, host) (stowage_brick_up) == 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Brick {{ $labels.brick }} of pool {{ $labels.pool }} does not serve.
            command: stowage pool describe {{ $labels.pool }}
        - alert: StowagePoolStalled
          expr: max by (pool, reason) (stowage_pool_status{condition="Stalled", reason!~"Suspended|SplitBrain"})
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Pool {{ $labels.pool }} needs a person ({{ $labels.reason }}).
            command: stowage pool describe {{ $labels.pool }}
        - alert: StowageSplitBrain
          expr: max by (pool) (stowage_pool_split_brains) > 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: Pool {{ $labels.pool }} has files whose copies disagree ({{ $value }}). They cannot be read until a person chooses.
            command: stowage pool heal {{ $labels.pool }}
        - alert: StowageHealStuck
          expr: |
            max by (pool) (stowage_pool_pending_heals) >= (max by (pool) (stowage_pool_pending_heals offset 1h) > 0)
            and min by (pool) (stowage_brick_up) == 1
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: Every brick of pool {{ $labels.pool }} is up, and still its pending heals ({{ $value }}) do not fall.
            command: stowage pool heal {{ $labels.pool }}
        - alert: StowagePoolFilling
          expr: min by (pool) (stowage_pool_set_free_bytes / stowage_pool_set_capacity_bytes) < 0.15
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The fullest set of pool {{ $labels.pool }} has {{ $value | humanizePercentage }} free.
            command: stowage pool describe {{ $labels.pool }}
        - alert: StowagePoolFull
          expr: min by (pool) (stowage_pool_set_free_bytes / stowage_pool_set_capacity_bytes) < 0.05
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: The fullest set of pool {{ $labels.pool }} has {{ $value | humanizePercentage }} free. Writes are about to fail.
            command: stowage pool describe {{ $labels.pool }}
        - alert: StowagePoolOperationStalled
          expr: max by (pool, operation, reason) (stowage_pool_operation_status{condition="Stalled", reason!="Suspended"})
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Operation {{ $labels.operation }} needs a person ({{ $labels.reason }}).
            command: kubectl describe pooloperation {{ $labels.operation }}
        - alert: StowagePoolCertificatesEnding
          expr: min by (pool) (stowage_pool_certificate_expiry_timestamp_seconds) - time() < 30 * 86400
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: The certificates of pool {{ $labels.pool }} end within 30 days, and should have been renewed. Is the pool suspended?
            command: stowage pool describe {{ $labels.pool }}

    - name: stowage-volumes
      rules:
        - alert: StowageVolumeRequestsWaiting
          expr: max by (request) (stowage_volume_requests_pending) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: Requests to {{ $labels.request | toLower }} a volume have been waiting for half an hour.
            command: kubectl get events --all-namespaces --field-selector reportingComponent=pool.stowage.dev
        - alert: StowageVolumeOverSize
          expr: max by (pool) (stowage_volumes_over_size) > 0
          for: 1h
          labels: {severity: info}
          annotations:
            summary: Pool {{ $labels.pool }} has volumes that hold more than their size ({{ $value }}).
            command: stowage volume ls {{ $labels.pool }}
        - alert: StowageFencingStuck
          expr: max by (pool) (stowage_volumes_fencing) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: An image in pool {{ $labels.pool }} has yet to leave its lost node, and its pod cannot start.
            command: kubectl get events --all-namespaces --field-selector reason=FencingFailed
        - alert: StowageUpkeepStopped
          expr: |
            time() - max by (pool) (stowage_volumes_upkeep_timestamp_seconds) > 600
            unless on (pool) stowage_pool_health{health="Unavailable"} == 1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The provisioner does not get through to pool {{ $labels.pool }}, so its volumes' quotas are not kept.
            command: stowage volume ls {{ $labels.pool }}

    - name: stowage-cores
      rules:
        - alert: StowageCoreLayoutStalled
          expr: max by (layout, reason) (stowage_core_layout_status{condition="Stalled"})
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Core layout {{ $labels.layout }} needs a person ({{ $labels.reason }}).
            command: kubectl describe corelayout {{ $labels.layout }}
        - alert: StowageCoreProblem
          expr: max by (host, reason) (stowage_core_problem)
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The core keeper of {{ $labels.host }} reports {{ $labels.reason }}.
            command: stowage cores describe {{ $labels.host }}
        - alert: StowageCoresDrifting
          expr: sum by (host) (increase(stowage_core_drift_found_total[30m])) > 3
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Something on {{ $labels.host }} keeps moving containers to the wrong CPUs.
            command: stowage cores describe {{ $labels.host }}
        - alert: StowageDaemonFarFromDisk
          expr: max by (host) (stowage_core_daemons{locality="Far"}) > 0
          for: 1h
          labels: {severity: info}
          annotations:
            summary: OSDs or bricks on {{ $labels.host }} run outside the NUMA node of their disks ({{ $value }}).
            command: stowage cores describe {{ $labels.host }}
