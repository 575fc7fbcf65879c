---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: storagenodes.stowage.dev
spec:
  group: stowage.dev
  names:
    categories:
    - stowage
    kind: StorageNode
    listKind: StorageNodeList
    plural: storagenodes
    singular: storagenode
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.observedAt
      name: Observed
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: StorageNode is one node's disks, and who has claimed them. It
          has the name of its Node.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is written by the operator and the CLI, never by the
              agent.
            properties:
              awaitingDisk:
                description: |-
                  AwaitingDisk names the OSDRemovals that wait for a new disk on this node.
                  While there is one, drive groups take no further disk here.
                items:
                  maxLength: 253
                  type: string
                maxItems: 1024
                type: array
                x-kubernetes-list-type: set
              claims:
                description: Claims has at most one entry for each disk.
                items:
                  description: Claim reserves one disk for one holder.
                  properties:
                    diskID:
                      description: DiskID is the disk's stable identity.
                      maxLength: 512
                      minLength: 1
                      type: string
                    kind:
                      description: Kind says what holds the disk.
                      enum:
                      - DriveGroup
                      - OSDRemoval
                      - StoragePool
                      - Held
                      type: string
                    name:
                      description: Name is the holder's name. For a held disk it says
                        what left it held.
                      maxLength: 253
                      type: string
                    role:
                      description: Role is what the holder uses the disk for.
                      enum:
                      - Data
                      - DB
                      - WAL
                      type: string
                  required:
                  - diskID
                  - kind
                  - name
                  type: object
                maxItems: 1024
                type: array
                x-kubernetes-list-map-keys:
                - diskID
                x-kubernetes-list-type: map
              cores:
                description: Cores is what the node's CoreLayout asks of it.
                properties:
                  cephNamespaces:
                    description: CephNamespaces have a CephCluster. Only there does
                      a pod count as an OSD.
                    items:
                      maxLength: 63
                      type: string
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: set
                  cmk:
                    description: CMK is the layout's.
                    properties:
                      installDir:
                        default: /opt/bin
                        description: InstallDir is the folder in which those pods
                          find `cmk`.
                        maxLength: 256
                        type: string
                        x-kubernetes-validations:
                        - message: installDir is a clean absolute path, such as /opt/bin
                          rule: self.matches('^(/[-_a-zA-Z0-9][-_.a-zA-Z0-9]*)+$')
                    type: object
                  layout:
                    description: Layout is the CoreLayout's name.
                    maxLength: 63
                    type: string
                  pools:
                    description: Pools has the pools that are not empty.
                    items:
                      description: CorePool is the cores of one pool.
                      properties:
                        cores:
                          description: Cores are whole cores.
                          items:
                            description: PoolCore is one physical core.
                            properties:
                              cpus:
                                description: CPUs lists its threads, in the kernel's
                                  format. This is also its device id with the kubelet.
                                maxLength: 63
                                type: string
                              numaNode:
                                description: NUMANode is absent if the kernel names
                                  none.
                                format: int32
                                type: integer
                              socket:
                                description: Socket is the socket that it is in.
                                format: int32
                                type: integer
                            required:
                            - cpus
                            - socket
                            type: object
                          maxItems: 8192
                          type: array
                          x-kubernetes-list-type: atomic
                        name:
                          description: Name says which pool it is.
                          enum:
                          - exclusive
                          - shared
                          - infra
                          - exclusive-non-isolcpus
                          - storage
                          type: string
                      required:
                      - cores
                      - name
                      type: object
                    maxItems: 5
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  release:
                    description: Release asks the node to give every container all
                      CPUs back.
                    type: boolean
                required:
                - layout
                type: object
              lights:
                description: Lights records the lights that Stowage has switched on.
                items:
                  description: Light is a light that is on.
                  properties:
                    diskID:
                      description: DiskID is the identity of the disk that was in
                        the bay.
                      maxLength: 512
                      type: string
                    kind:
                      description: Kind says which light it is.
                      enum:
                      - ident
                      - fault
                      type: string
                    slot:
                      description: Slot finds the bay after the disk has been pulled.
                      maxLength: 256
                      type: string
                  required:
                  - diskID
                  - kind
                  type: object
                maxItems: 2048
                type: array
                x-kubernetes-list-map-keys:
                - diskID
                - kind
                x-kubernetes-list-type: map
              overrides:
                description: Overrides correct what the kernel says of the node. The
                  status shows the result.
                properties:
                  disks:
                    description: Disks gives some disks another NUMA node.
                    items:
                      description: DiskOverride gives one disk its NUMA node.
                      properties:
                        diskID:
                          description: DiskID is the disk's stable identity.
                          maxLength: 512
                          minLength: 1
                          type: string
                        numaNode:
                          description: NUMANode replaces the kernel's answer.
                          format: int32
                          maximum: 1023
                          minimum: 0
                          type: integer
                      required:
                      - diskID
                      - numaNode
                      type: object
                    maxItems: 1024
                    type: array
                    x-kubernetes-list-map-keys:
                    - diskID
                    x-kubernetes-list-type: map
                  sysroot:
                    description: |-
                      Sysroot is a folder on the node that holds a tree sys/devices/system. CPUs and NUMA nodes
                      are read from it in place of the real one. Disks are always read from the real one.
                    maxLength: 4096
                    type: string
                    x-kubernetes-validations:
                    - message: sysroot must be an absolute path on the node
                      rule: self.startsWith('/')
                type: object
            type: object
          status:
            description: Status is written by the node's agent, and its core keeper.
            properties:
              agent:
                description: Agent is the agent's release, and what it finds on the
                  node besides hardware.
                properties:
                  fuse:
                    description: FUSE is /dev/fuse, through which pools are mounted.
                    enum:
                    - Present
                    - Absent
                    type: string
                  kubeletDir:
                    description: KubeletDir is Present if the folder that the settings
                      name is a kubelet's.
                    enum:
                    - Present
                    - Absent
                    type: string
                  nri:
                    description: NRI is the container runtime's socket, through which
                      cores are assigned.
                    enum:
                    - Present
                    - Absent
                    type: string
                  version:
                    description: Version is the release of the agent that last wrote.
                    maxLength: 128
                    type: string
                required:
                - version
                type: object
              cores:
                description: Cores is written by the node's core keeper, while it
                  has one.
                properties:
                  daemons:
                    description: Daemons are the running OSDs and bricks.
                    items:
                      description: PinnedDaemon is an OSD or a brick, and where it
                        runs.
                      properties:
                        container:
                          description: Container is the name within the pod.
                          maxLength: 63
                          type: string
                        cpus:
                          description: CPUs lists where it may run, in the kernel's
                            format.
                          maxLength: 32768
                          type: string
                        disks:
                          description: Disks has the kernel names of the whole disks
                            under its data.
                          items:
                            maxLength: 64
                            type: string
                          maxItems: 256
                          type: array
                          x-kubernetes-list-type: atomic
                        local:
                          description: Local is true if all those CPUs are in the
                            disks' NUMA node.
                          type: boolean
                        message:
                          description: Message says why it is not local.
                          maxLength: 2048
                          type: string
                        name:
                          description: Name is such as osd.3, or a brick's pod's.
                          maxLength: 253
                          type: string
                        namespace:
                          description: Namespace is the pod's.
                          maxLength: 63
                          type: string
                        numaNode:
                          description: NUMANode is that of the disks. It is absent
                            if unknown, or if they have several.
                          format: int32
                          type: integer
                        pod:
                          description: Pod is the pod's name.
                          maxLength: 253
                          type: string
                      required:
                      - container
                      - cpus
                      - local
                      - name
                      - namespace
                      - pod
                      type: object
                    maxItems: 1024
                    type: array
                    x-kubernetes-list-type: atomic
                  drift:
                    description: Drift counts containers that were found on the wrong
                      CPUs.
                    properties:
                      found:
                        description: Found counts the times that a container was found
                          on the wrong CPUs.
                        format: int64
                        type: integer
                      last:
                        description: Last describes the latest.
                        maxLength: 2048
                        type: string
                      lastAt:
                        description: LastAt is when it was found.
                        format: date-time
                        type: string
                      repaired:
                        description: Repaired counts those after which the kernel
                          showed the right ones.
                        format: int64
                        type: integer
                    type: object
                  holders:
                    description: Holders are the containers that have exclusive cores.
                    items:
                      description: CoreHolder is a container and its cores of one
                        exclusive pool.
                      properties:
                        container:
                          description: Container is the name within the pod.
                          maxLength: 63
                          type: string
                        cpus:
                          description: CPUs lists their threads, in the kernel's format.
                          maxLength: 32768
                          type: string
                        namespace:
                          description: Namespace is the pod's.
                          maxLength: 63
                          type: string
                        pod:
                          description: Pod is the pod's name.
                          maxLength: 253
                          type: string
                        pool:
                          description: Pool is where the cores come from.
                          enum:
                          - exclusive
                          - shared
                          - infra
                          - exclusive-non-isolcpus
                          - storage
                          type: string
                      required:
                      - container
                      - cpus
                      - namespace
                      - pod
                      - pool
                      type: object
                    maxItems: 8192
                    type: array
                    x-kubernetes-list-type: atomic
                  inForce:
                    description: InForce is the assignment that containers are placed
                      by.
                    properties:
                      cephNamespaces:
                        description: CephNamespaces have a CephCluster. Only there
                          does a pod count as an OSD.
                        items:
                          maxLength: 63
                          type: string
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: set
                      cmk:
                        description: CMK is the layout's.
                        properties:
                          installDir:
                            default: /opt/bin
                            description: InstallDir is the folder in which those pods
                              find `cmk`.
                            maxLength: 256
                            type: string
                            x-kubernetes-validations:
                            - message: installDir is a clean absolute path, such as
                                /opt/bin
                              rule: self.matches('^(/[-_a-zA-Z0-9][-_.a-zA-Z0-9]*)+$')
                        type: object
                      layout:
                        description: Layout is the CoreLayout's name.
                        maxLength: 63
                        type: string
                      pools:
                        description: Pools has the pools that are not empty.
                        items:
                          description: CorePool is the cores of one pool.
                          properties:
                            cores:
                              description: Cores are whole cores.
                              items:
                                description: PoolCore is one physical core.
                                properties:
                                  cpus:
                                    description: CPUs lists its threads, in the kernel's
                                      format. This is also its device id with the
                                      kubelet.
                                    maxLength: 63
                                    type: string
                                  numaNode:
                                    description: NUMANode is absent if the kernel
                                      names none.
                                    format: int32
                                    type: integer
                                  socket:
                                    description: Socket is the socket that it is in.
                                    format: int32
                                    type: integer
                                required:
                                - cpus
                                - socket
                                type: object
                              maxItems: 8192
                              type: array
                              x-kubernetes-list-type: atomic
                            name:
                              description: Name says which pool it is.
                              enum:
                              - exclusive
                              - shared
                              - infra
                              - exclusive-non-isolcpus
                              - storage
                              type: string
                          required:
                          - cores
                          - name
                          type: object
                        maxItems: 5
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      release:
                        description: Release asks the node to give every container
                          all CPUs back.
                        type: boolean
                    required:
                    - layout
                    type: object
                  message:
                    description: Message says what a node that is not InForce waits
                      for, and the fix.
                    maxLength: 2048
                    type: string
                  observed:
                    description: Observed is a digest of the spec.cores that State
                      speaks of.
                    maxLength: 64
                    type: string
                  problems:
                    description: Problems do not keep the layout from working.
                    items:
                      description: CoreProblem is something that a person should put
                        right.
                      properties:
                        message:
                          description: Message says what is wrong, and the fix.
                          maxLength: 2048
                          type: string
                        reason:
                          description: Reason is one word for the kind of problem.
                          maxLength: 64
                          type: string
                      required:
                      - message
                      - reason
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  runtime:
                    description: Runtime is the container runtime's name and version.
                    maxLength: 128
                    type: string
                  state:
                    description: State is how far the node has come.
                    enum:
                    - InForce
                    - Pending
                    - Held
                    - Blocked
                    - DoesNotFit
                    - Conflict
                    - Releasing
                    - Released
                    type: string
                required:
                - state
                type: object
              disks:
                description: Disks lists every whole disk, sorted by kernel name.
                items:
                  description: Disk is one whole block device.
                  properties:
                    health:
                      description: Health is what the disk says of itself. It is absent
                        for the kinds of disk that have no SMART.
                      properties:
                        mediaErrors:
                          description: MediaErrors counts bad sectors and uncorrected
                            errors, rounded down to a power of ten.
                          format: int64
                          type: integer
                        reasons:
                          description: Reasons say why the state is not Good.
                          items:
                            maxLength: 256
                            type: string
                          maxItems: 16
                          type: array
                          x-kubernetes-list-type: atomic
                        state:
                          description: State sums it up.
                          enum:
                          - Good
                          - Warn
                          - Fail
                          - Unknown
                          type: string
                        wearPercent:
                          description: WearPercent is how much of its rated writing
                            a solid-state disk has done. It can pass 100.
                          format: int32
                          type: integer
                      required:
                      - state
                      type: object
                    holders:
                      description: Holders are the kernel devices stacked on this
                        one, such as dm-3.
                      items:
                        maxLength: 256
                        type: string
                      maxItems: 256
                      type: array
                      x-kubernetes-list-type: atomic
                    id:
                      description: |-
                        ID is the disk's stable identity: its WWN, else its vendor, model and
                        serial, else a loop device's backing file. It is empty if there is none.
                      maxLength: 512
                      type: string
                    links:
                      description: Links are the disk's names under /dev/disk, the
                        most stable first.
                      items:
                        maxLength: 512
                        type: string
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                    model:
                      description: Model is the string in sysfs, which is what Ceph's
                        filters match.
                      maxLength: 256
                      type: string
                    mounts:
                      description: Mounts are the places where the host has mounted
                        the device.
                      items:
                        maxLength: 4096
                        type: string
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                    name:
                      description: Name is the kernel's name, such as sda. It can
                        change at a reboot.
                      maxLength: 64
                      type: string
                    numaNode:
                      description: NUMANode is the NUMA node of the disk's controllers,
                        where they have one in common, unless spec.overrides gives
                        another.
                      format: int32
                      type: integer
                    osds:
                      description: OSDs are the OSDs that keep data on the disk or
                        on one of its partitions.
                      items:
                        description: OSDVolume is one part of an OSD, as the labels
                          on a disk describe it.
                        properties:
                          clusterFSID:
                            description: ClusterFSID is the identity of the OSD's
                              Ceph cluster, where the label has it.
                            maxLength: 64
                            type: string
                          encrypted:
                            description: Encrypted is true under dm-crypt.
                            type: boolean
                          id:
                            description: ID is the OSD's number. Ceph reuses numbers,
                              and some labels have none.
                            format: int32
                            type: integer
                          logicalVolume:
                            description: LogicalVolume is the LVM volume that holds
                              it, as vg/lv, if any.
                            maxLength: 256
                            type: string
                          logicalVolumeUUID:
                            description: LogicalVolumeUUID is that volume's identity,
                              and the name of its dm-crypt mapping.
                            maxLength: 64
                            type: string
                          partition:
                            description: Partition is the kernel name of the partition
                              that holds it, if any.
                            maxLength: 64
                            type: string
                          role:
                            description: Role is the part of the OSD that this is.
                            enum:
                            - Data
                            - DB
                            - WAL
                            type: string
                          uuid:
                            description: UUID is the OSD's identity.
                            maxLength: 64
                            type: string
                        required:
                        - role
                        - uuid
                        type: object
                      maxItems: 256
                      type: array
                      x-kubernetes-list-type: atomic
                    partitions:
                      description: Partitions are the disk's partitions, as the kernel
                        knows them.
                      items:
                        description: Partition is a part of a disk.
                        properties:
                          holders:
                            description: Holders are the kernel devices stacked on
                              this one, such as dm-3.
                            items:
                              maxLength: 256
                              type: string
                            maxItems: 256
                            type: array
                            x-kubernetes-list-type: atomic
                          mounts:
                            description: Mounts are the places where the host has
                              mounted the device.
                            items:
                              maxLength: 4096
                              type: string
                            maxItems: 32
                            type: array
                            x-kubernetes-list-type: atomic
                          name:
                            description: Name is the kernel's name, such as sda1.
                            maxLength: 64
                            type: string
                          signatures:
                            description: Signatures are the marks found by reading
                              the device.
                            items:
                              description: Signature is a mark that shows a device
                                to be in use.
                              properties:
                                offset:
                                  description: Offset is the position of the mark,
                                    in bytes.
                                  format: int64
                                  type: integer
                                type:
                                  description: Type is blkid's name for the format,
                                    such as ext4, LVM2_member or ceph_bluestore.
                                  maxLength: 64
                                  type: string
                                uuid:
                                  description: UUID tells this instance of the format
                                    from others, where the format has one.
                                  maxLength: 64
                                  type: string
                              required:
                              - type
                              type: object
                            maxItems: 32
                            type: array
                            x-kubernetes-list-type: atomic
                          sizeBytes:
                            description: SizeBytes is the partition's capacity.
                            format: int64
                            type: integer
                        required:
                        - name
                        - sizeBytes
                        type: object
                      maxItems: 256
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    rotational:
                      description: Rotational is true for a spinning disk.
                      type: boolean
                    serial:
                      description: Serial is the number on the disk's label.
                      maxLength: 256
                      type: string
                    signatures:
                      description: Signatures are the marks found by reading the device.
                      items:
                        description: Signature is a mark that shows a device to be
                          in use.
                        properties:
                          offset:
                            description: Offset is the position of the mark, in bytes.
                            format: int64
                            type: integer
                          type:
                            description: Type is blkid's name for the format, such
                              as ext4, LVM2_member or ceph_bluestore.
                            maxLength: 64
                            type: string
                          uuid:
                            description: UUID tells this instance of the format from
                              others, where the format has one.
                            maxLength: 64
                            type: string
                        required:
                        - type
                        type: object
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                    sizeBytes:
                      description: SizeBytes is the disk's capacity.
                      format: int64
                      type: integer
                    slot:
                      description: Slot is the enclosure or PCIe slot that holds the
                        disk, where known.
                      maxLength: 256
                      type: string
                    transport:
                      description: Transport is how the disk is attached, such as
                        nvme, sata, sas, usb or loop.
                      maxLength: 32
                      type: string
                    unavailable:
                      description: Unavailable gives each reason why the disk may
                        not be taken. It is empty for a free, blank disk.
                      items:
                        maxLength: 512
                        type: string
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                    vendor:
                      description: Vendor is the string in sysfs, which is what Ceph's
                        filters match.
                      maxLength: 256
                      type: string
                  required:
                  - name
                  - sizeBytes
                  type: object
                maxItems: 1024
                type: array
                x-kubernetes-list-type: atomic
              observedAt:
                description: ObservedAt is the time of the scan that last changed
                  this status.
                format: date-time
                type: string
              refreshToken:
                description: RefreshToken is the value that the refresh annotation
                  had before that scan began.
                maxLength: 253
                type: string
              topology:
                description: Topology is how the node's CPUs are arranged.
                properties:
                  cores:
                    description: Cores lists the physical cores that containers can
                      run on, by their first CPU.
                    items:
                      description: Core is one physical core.
                      properties:
                        baseFrequencyKHz:
                          description: BaseFrequencyKHz is the lowest base frequency
                            of its threads, where known. SST-BF raises it on some
                            cores.
                          format: int64
                          type: integer
                        cpus:
                          description: CPUs are the core's threads, in rising order.
                          items:
                            format: int32
                            type: integer
                          maxItems: 8192
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                        energyPreference:
                          description: EnergyPreference is that of its first thread,
                            such as performance. SST-CP's tiers go by it.
                          maxLength: 256
                          type: string
                        id:
                          description: ID is unique on the node.
                          format: int32
                          type: integer
                        numaNode:
                          description: NUMANode is the core's NUMA node, where known.
                          format: int32
                          type: integer
                        socket:
                          description: Socket is the socket that holds the core.
                          format: int32
                          type: integer
                      required:
                      - cpus
                      - id
                      - socket
                      type: object
                    maxItems: 8192
                    type: array
                    x-kubernetes-list-type: atomic
                  error:
                    description: Error says why the CPUs could not be read. The other
                      fields are then empty.
                    maxLength: 1024
                    type: string
                  isolated:
                    description: Isolated lists the online CPUs that the kernel's
                      scheduler leaves alone, such as 2-5,8.
                    maxLength: 32768
                    type: string
                  numaNodes:
                    description: NUMANodes lists the NUMA nodes, also those without
                      a CPU.
                    items:
                      description: NUMANode is one NUMA node.
                      properties:
                        distances:
                          description: Distances has the firmware's distance to each
                            entry of numaNodes, in their order, where known.
                          items:
                            format: int32
                            type: integer
                          maxItems: 1024
                          type: array
                          x-kubernetes-list-type: atomic
                        id:
                          description: ID is the kernel's number for it.
                          format: int32
                          type: integer
                      required:
                      - id
                      type: object
                    maxItems: 1024
                    type: array
                    x-kubernetes-list-type: atomic
                  offline:
                    description: Offline lists the CPUs that are present but switched
                      off.
                    maxLength: 32768
                    type: string
                  withheld:
                    description: Withheld lists the online CPUs that lie outside the
                      node's root cgroup, as on a node that is itself a container.
                    maxLength: 32768
                    type: string
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
