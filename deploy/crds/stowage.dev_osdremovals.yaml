---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: osdremovals.stowage.dev
spec:
  group: stowage.dev
  names:
    categories:
    - stowage
    kind: OSDRemoval
    listKind: OSDRemovalList
    plural: osdremovals
    singular: osdremoval
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.action
      name: Action
      type: string
    - jsonPath: .status.osd.node
      name: Host
      type: string
    - jsonPath: .status.step
      name: Step
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: OSDRemoval removes or replaces one OSD. Its name follows from
          the OSD, so an OSD has at most one.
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
            description: OSDRemovalSpec is the intent.
            properties:
              action:
                description: Action is Remove or Replace. A replacement can become
                  a removal until its new disk is prepared.
                enum:
                - Remove
                - Replace
                type: string
                x-kubernetes-validations:
                - message: a removal cannot become a replacement; stop it and start
                    again
                  rule: self == oldSelf || self == 'Remove'
              clusterNamespace:
                description: ClusterNamespace is the namespace of the CephCluster.
                maxLength: 63
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: clusterNamespace cannot change
                  rule: self == oldSelf
              force:
                description: |-
                  Force skips the drain and Ceph's safety check. The OSD is still destroyed only
                  while it is down, every PG is active on min_size other current copies, and nothing is unfound.
                type: boolean
              maxParallel:
                default: 3
                description: MaxParallel is the most OSDs, this one included, that
                  may drain at once.
                format: int32
                minimum: 1
                type: integer
              osdID:
                description: OSDID is the OSD's number.
                format: int32
                minimum: 0
                type: integer
                x-kubernetes-validations:
                - message: osdID cannot change
                  rule: self == oldSelf
              osdUUID:
                description: OSDUUID is the OSD's identity. Ceph reuses numbers, so
                  an OSD with another uuid is never touched.
                maxLength: 36
                pattern: ^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$
                type: string
                x-kubernetes-validations:
                - message: osdUUID cannot change
                  rule: self == oldSelf
                - message: every destroyed OSD has the zero uuid; give the one that
                    it had before
                  rule: self != '00000000-0000-0000-0000-000000000000'
              stop:
                description: Stop puts the OSD back as it was, unless it has been
                  destroyed. So does deleting the OSDRemoval.
                type: boolean
              suspend:
                description: Suspend holds the removal at its current step.
                type: boolean
              with:
                description: |-
                  With names the new data disk, by identity, path or link. Without it, the
                  one suitable blank disk that appears on the host is taken.
                maxLength: 512
                type: string
              withDB:
                description: WithDB names a new disk for the OSD's DB and WAL. Without
                  it, their volumes are used again.
                maxLength: 512
                type: string
              zap:
                description: Zap wipes the OSD's disks once it is destroyed.
                type: boolean
            required:
            - action
            - clusterNamespace
            - osdID
            - osdUUID
            type: object
            x-kubernetes-validations:
            - message: with and withDB need the action Replace
              rule: self.action == 'Replace' || !(has(self.with) || has(self.withDB))
          status:
            description: 'OSDRemovalStatus is the removal''s memory: all that it needs
              to go on after a restart, or to undo itself.'
            properties:
              conditions:
                description: Conditions are Ready, Reconciling and Stalled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              destroyedAt:
                description: DestroyedAt is when the OSD was destroyed. From then
                  on there is no way back.
                format: date-time
                type: string
              drain:
                description: Drain is the progress of moving the data away.
                properties:
                  doneAt:
                    description: DoneAt is when Ceph first called the OSD safe to
                      destroy.
                    format: date-time
                    type: string
                  pgs:
                    description: PGs is the most that were ever left.
                    format: int32
                    type: integer
                  pgsLeft:
                    description: PGsLeft is the number that are left now.
                    format: int32
                    type: integer
                  startedAt:
                    description: StartedAt is when the drain began.
                    format: date-time
                    type: string
                required:
                - pgs
                - pgsLeft
                - startedAt
                type: object
              light:
                description: 'Light is what became of lighting the disk to pull: on,
                  off, or why it failed.'
                maxLength: 4096
                type: string
              notes:
                description: Notes are things that the removal left for a person to
                  do or to know.
                items:
                  maxLength: 8192
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              osd:
                description: OSD is the OSD as it was before anything was changed.
                properties:
                  blockPath:
                    description: BlockPath is the OSD's device as Rook knew it.
                    maxLength: 512
                    type: string
                  claims:
                    description: Claims are the PersistentVolumeClaims of an OSD that
                      has no host disk.
                    items:
                      description: ClaimRecord identifies a PersistentVolumeClaim.
                      properties:
                        name:
                          description: Name is the claim's name.
                          maxLength: 253
                          type: string
                        uid:
                          description: UID tells the claim from a later one of that
                            name.
                          maxLength: 64
                          type: string
                      required:
                      - name
                      - uid
                      type: object
                    maxItems: 8
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  clusterFSID:
                    description: ClusterFSID is the identity of the Ceph cluster.
                    maxLength: 64
                    type: string
                  crushWeight:
                    description: 'CrushWeight is in Ceph''s own exact form: 65536
                      is a weight of 1.'
                    format: int64
                    type: integer
                  deployment:
                    description: Deployment is absent if the OSD had none.
                    properties:
                      fenced:
                        description: Fenced is true if someone had set Rook's do-not-reconcile
                          label already.
                        type: boolean
                      replicas:
                        description: Replicas is the number that the Deployment wanted.
                        format: int32
                        type: integer
                    required:
                    - replicas
                    type: object
                  deviceClass:
                    description: DeviceClass is the CRUSH class.
                    maxLength: 253
                    type: string
                  deviceConfig:
                    additionalProperties:
                      type: string
                    description: DeviceConfig is the config of the data disk's entry
                      in the CephCluster. The new disk gets it.
                    maxProperties: 32
                    type: object
                  driveGroup:
                    description: DriveGroup is the group that had claimed the data
                      disk. It gets the new one.
                    maxLength: 253
                    type: string
                  encrypted:
                    description: Encrypted is true under dm-crypt.
                    type: boolean
                  failureDomain:
                    description: FailureDomain is the CRUSH bucket whose OSDs may
                      drain together with this one.
                    maxLength: 253
                    type: string
                  hostname:
                    description: Hostname is Rook's name for that Node.
                    maxLength: 253
                    type: string
                  in:
                    description: In is false if the OSD was marked out already.
                    type: boolean
                  knownDisks:
                    description: KnownDisks are the identities of the host's disks
                      at the start. A replacement is not among them.
                    items:
                      maxLength: 512
                      type: string
                    maxItems: 1024
                    type: array
                    x-kubernetes-list-type: atomic
                  lvm:
                    description: LVM is false for ceph-volume's raw mode.
                    type: boolean
                  node:
                    description: Node is the Node that the OSD ran on.
                    maxLength: 253
                    type: string
                  volumes:
                    description: Volumes are the OSD's data, DB and WAL.
                    items:
                      description: VolumeRecord is where one part of an OSD was.
                      properties:
                        dead:
                          description: Dead is true if the volume could not be read
                            or found.
                          type: boolean
                        device:
                          description: Device is the disk's kernel name.
                          maxLength: 256
                          type: string
                        diskID:
                          description: DiskID is the disk's identity, empty if the
                            disk could no longer be found.
                          maxLength: 512
                          type: string
                        label:
                          description: Label is what the disk last said of the volume,
                            if that is known.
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
                        links:
                          description: Links are the disk's names under /dev/disk.
                          items:
                            maxLength: 512
                            type: string
                          maxItems: 32
                          type: array
                          x-kubernetes-list-type: atomic
                        neighbours:
                          description: Neighbours are the other OSDs on that disk.
                          items:
                            format: int32
                            type: integer
                          maxItems: 256
                          type: array
                          x-kubernetes-list-type: atomic
                        role:
                          description: Role is the part.
                          enum:
                          - Data
                          - DB
                          - WAL
                          type: string
                        rotational:
                          description: Rotational is true for a spinning disk.
                          type: boolean
                        serial:
                          description: Serial is the number on the disk's label.
                          maxLength: 256
                          type: string
                        sizeBytes:
                          description: SizeBytes is the size of the OSD's volume,
                            which may be a part of the disk.
                          format: int64
                          type: integer
                        slot:
                          description: Slot is the bay that holds the disk.
                          maxLength: 256
                          type: string
                      required:
                      - role
                      type: object
                    maxItems: 3
                    type: array
                    x-kubernetes-list-map-keys:
                    - role
                    x-kubernetes-list-type: map
                required:
                - clusterFSID
                type: object
              replacement:
                description: Replacement is what takes the OSD's place.
                properties:
                  dataDiskID:
                    description: DataDiskID is the identity of its data disk.
                    maxLength: 512
                    type: string
                  dbDiskID:
                    description: DBDiskID is the identity of its DB disk, if that
                      is new.
                    maxLength: 512
                    type: string
                  uuid:
                    description: UUID is its identity, once it has been prepared.
                    maxLength: 64
                    type: string
                required:
                - dataDiskID
                type: object
              step:
                description: Step is the step that is being worked on. The conditions
                  say what blocks it.
                enum:
                - Preflight
                - Queued
                - Draining
                - Stopping
                - ClosingEncryption
                - Destroying
                - Delegated
                - Deselecting
                - Wiping
                - AwaitingDisk
                - Preparing
                - Starting
                - Purging
                - Done
                - Restoring
                - Stopped
                type: string
              stepSince:
                description: StepSince is when that step began.
                format: date-time
                type: string
              wiped:
                description: Wiped lists the parts of the OSD that have been wiped.
                items:
                  description: DiskRole is the part that a disk or volume plays for
                    an OSD.
                  enum:
                  - Data
                  - DB
                  - WAL
                  type: string
                maxItems: 3
                type: array
                x-kubernetes-list-type: set
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must be osd-<osdID>-<first 8 characters of osdUUID>
          rule: self.metadata.name == 'osd-%d-%s'.format([self.spec.osdID, self.spec.osdUUID.substring(0,
            8)])
    served: true
    storage: true
    subresources:
      status: {}
