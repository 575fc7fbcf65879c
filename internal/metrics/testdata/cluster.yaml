# Every kind, in every state that has a metric or an alert of its own.
apiVersion: stowage.dev/v1alpha1
kind: StorageNode
metadata: {name: n1}
spec:
  claims:
    - {diskID: wwn-a, kind: DriveGroup, name: hdd}
    - {diskID: wwn-b, kind: StoragePool, name: shared}
    - {diskID: wwn-c, kind: Held, name: osd-2}
    - {diskID: wwn-lost, kind: DriveGroup, name: hdd}
    - {diskID: wwn-pulled, kind: OSDRemoval, name: osd-4-44444444}
status:
  observedAt: "2026-01-01T00:00:00Z"
  disks:
    - {name: sda, id: wwn-a, sizeBytes: 8000, health: {state: Fail, mediaErrors: 100}}
    - {name: sdb, id: wwn-b, sizeBytes: 4000, health: {state: Warn, wearPercent: 95}}
    - {name: sdc, id: wwn-c, sizeBytes: 2000, unavailable: ["cannot be read: input/output error"]}
    - {name: sdd, id: wwn-d, sizeBytes: 1000, health: {state: Good, wearPercent: 0}}
    - {name: sde, id: wwn-e, sizeBytes: 500, unavailable: [is mounted at /], health: {state: Unknown}}
    - {name: sdf, id: wwn-f, sizeBytes: 8000, unavailable: [is used by osd.1], osds: [{id: 1, uuid: u, role: Data}]}
  topology:
    cores: [{id: 0, socket: 0, cpus: [0, 4]}, {id: 1, socket: 0, cpus: [1, 5]}, {id: 2, socket: 0, cpus: [2, 6]}, {id: 3, socket: 0, cpus: [3, 7]}]
  cores:
    state: InForce
    inForce:
      layout: fast
      pools:
        - {name: exclusive, cores: [{cpus: "1,5", socket: 0}, {cpus: "2,6", socket: 0}, {cpus: "3,7", socket: 0}]}
        - {name: infra, cores: [{cpus: "0,4", socket: 0}]}
    holders:
      - {namespace: shop, pod: db, container: main, pool: exclusive, cpus: "1-2,5-6"}
    daemons:
      - {namespace: rook, pod: osd-0, container: osd, name: osd.0, cpus: "0,4", numaNode: 0, local: true}
      - {namespace: rook, pod: osd-1, container: osd, name: osd.1, cpus: "0,4", numaNode: 1, local: false}
      - {namespace: rook, pod: osd-2, container: osd, name: osd.2, cpus: "0,4", local: false}
    drift: {found: 3, repaired: 2}
    problems: [{reason: CephPinsItself, message: osd.1}]
---
apiVersion: stowage.dev/v1alpha1
kind: StorageNode
metadata: {name: unseen}
spec: {claims: [{diskID: wwn-z, kind: DriveGroup, name: hdd}]}
---
apiVersion: stowage.dev/v1alpha1
kind: DriveGroup
metadata: {name: hdd}
spec: {clusterNamespace: rook, placement: {hosts: [n1]}, dataDevices: {all: true}}
status:
  wantedOSDs: 3
  runningOSDs: 2
  conditions: [{type: Stalled, status: "True", reason: PrepareFailed, message: m, lastTransitionTime: "2026-01-01T00:00:00Z"}]
---
apiVersion: stowage.dev/v1alpha1
kind: OSDRemoval
metadata: {name: osd-2-22222222}
spec: {clusterNamespace: rook, osdID: 2, osdUUID: 22222222-0000-0000-0000-000000000000, action: Remove}
status: {step: Done}
---
apiVersion: stowage.dev/v1alpha1
kind: OSDRemoval
metadata: {name: osd-3-33333333}
spec: {clusterNamespace: rook, osdID: 3, osdUUID: 33333333-0000-0000-0000-000000000000, action: Remove}
status:
  step: Draining
  stepSince: "2026-01-01T00:00:00Z"
  osd: {clusterFSID: f, node: n1}
  drain: {startedAt: "2026-01-01T00:00:00Z", pgs: 90, pgsLeft: 14}
  conditions: [{type: Reconciling, status: "True", reason: Draining, message: m, lastTransitionTime: "2026-01-01T00:00:00Z"}]
---
apiVersion: stowage.dev/v1alpha1
kind: OSDRemoval
metadata: {name: osd-4-44444444}
spec: {clusterNamespace: rook, osdID: 4, osdUUID: 44444444-0000-0000-0000-000000000000, action: Replace}
status:
  step: AwaitingDisk
  osd: {clusterFSID: f, node: n1}
  conditions: [{type: Reconciling, status: "True", reason: SwapDisk, message: m, lastTransitionTime: "2026-01-01T00:00:00Z"}]
---
apiVersion: stowage.dev/v1alpha1
kind: OSDRemoval
metadata: {name: osd-5-55555555}
spec: {clusterNamespace: rook, osdID: 5, osdUUID: 55555555-0000-0000-0000-000000000000, action: Remove}
status:
  step: Preflight
  conditions: [{type: Stalled, status: "True", reason: NoRoom, message: m, lastTransitionTime: "2026-01-01T00:00:00Z"}]
---
# Its first set has been removed. It is suspended, so that a real operator only looks at it.
apiVersion: stowage.dev/v1alpha1
kind: StoragePool
metadata: {name: shared}
spec:
  type: Replica2
  suspend: true
  tls: true
  removedSets: [0]
  bricks: [{node: n1, path: /old}, {node: n2, path: /old}, {node: n1, path: /new}, {node: n2, path: /new}]
  tiebreaker: {node: n3, path: /tie}
status:
  health: Degraded
  capacityBytes: 4000
  freeBytes: 1000
  pendingHeals: 7
  splitBrains: 1
  outdatedMounts: [n1]
  certificatesExpireAt: "2027-01-01T00:00:00Z"
  sets:
    - {quorum: false, health: Removed}
    - {quorum: true, health: Degraded, capacityBytes: 4000, freeBytes: 1000}
  bricks:
    - {state: Removed}
    - {state: Removed}
    - {state: Up, node: n1, outdated: true, capacityBytes: 4000, freeBytes: 1000, pendingHeals: 7}
    - {state: Down}
  tiebreaker: {state: Up, node: n3}
  conditions: [{type: Stalled, status: "True", reason: Suspended, message: m, lastTransitionTime: "2026-01-01T00:00:00Z"}]
---
apiVersion: stowage.dev/v1alpha1
kind: StoragePool
metadata: {name: new}
spec: {type: Replica1, suspend: true, bricks: [{pvc: data}]}
---
apiVersion: stowage.dev/v1alpha1
kind: StoragePool
metadata: {name: theirs}
spec: {type: External, suspend: true, external: {hosts: [127.0.0.1], volume: v}}
status: {health: Healthy}
---
apiVersion: stowage.dev/v1alpha1
kind: PoolOperation
metadata: {name: shared-rebalance}
spec: {pool: shared, volumeID: 11111111-0000-0000-0000-000000000000, suspend: true, work: {rebalance: {}}}
status:
  step: Moving
  stepSince: "2026-01-01T00:00:00Z"
  progress: {done: 1, total: 4, unit: bytes}
  conditions: [{type: Stalled, status: "True", reason: Suspended, message: m, lastTransitionTime: "2026-01-01T00:00:00Z"}]
---
apiVersion: stowage.dev/v1alpha1
kind: PoolOperation
metadata: {name: shared-restart}
spec: {pool: shared, volumeID: 11111111-0000-0000-0000-000000000000, work: {restart: {}}}
status: {step: Done}
---
apiVersion: stowage.dev/v1alpha1
kind: CoreLayout
metadata: {name: fast}
spec: {nodes: [n1], exclusive: {cores: 3}}
status:
  nodes: [{name: n1, state: InForce}]
  conditions: [{type: Ready, status: "True", reason: InForce, message: m, lastTransitionTime: "2026-01-01T00:00:00Z"}]
---
apiVersion: stowage.dev/v1alpha1
kind: CoreLayout
metadata: {name: nowhere}
spec: {nodes: [absent]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: pool-shared-mount
  namespace: stowage-system
  labels: {app.kubernetes.io/name: stowage, app.kubernetes.io/component: mount-holder, stowage.dev/pool: shared}
spec:
  selector: {matchLabels: {a: b}}
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}
status: {desiredNumberScheduled: 3, numberReady: 2}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: someone-elses, namespace: stowage-system}
spec:
  selector: {matchLabels: {c: d}}
  template: {metadata: {labels: {c: d}}, spec: {containers: [{name: c, image: i}]}}
status: {desiredNumberScheduled: 3, numberReady: 0}
