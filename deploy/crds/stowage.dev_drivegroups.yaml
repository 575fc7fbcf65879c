---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: drivegroups.stowage.dev
spec:
  group: stowage.dev
  names:
    categories:
    - stowage
    kind: DriveGroup
    listKind: DriveGroupList
    plural: drivegroups
    singular: drivegroup
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.runningOSDs
      name: Running
      type: integer
    - jsonPath: .status.wantedOSDs
      name: Wanted
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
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
        description: |-
          DriveGroup is a Ceph drive group that stays in force: new matching disks become OSDs.
          Deleting it removes no OSD.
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
            description: DriveGroupSpec says which disks become OSDs. A change affects
              only disks not yet given to Rook.
            properties:
              blockDBSize:
                description: BlockDBSize is the size of each DB, in bytes or such
                  as 64G. By default the first OSDs divide a DB disk among them.
                maxLength: 32
                type: string
              clusterNamespace:
                description: ClusterNamespace is the namespace of the CephCluster.
                maxLength: 63
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: clusterNamespace cannot change; make another DriveGroup
                  rule: self == oldSelf
              crushDeviceClass:
                description: CrushDeviceClass overrides the class that Rook detects.
                maxLength: 63
                pattern: ^[a-zA-Z0-9][a-zA-Z0-9_.-]*$
                type: string
              dataDevices:
                description: DataDevices selects the disks that become OSDs.
                properties:
                  all:
                    description: All selects every available disk.
                    type: boolean
                  limit:
                    description: Limit caps the disks that the group holds on each
                      host. It does not apply to paths.
                    format: int32
                    minimum: 1
                    type: integer
                  model:
                    description: Model is a case-sensitive part of the disk's model.
                    maxLength: 256
                    minLength: 1
                    type: string
                  paths:
                    description: Paths name disks outright. They must still be available.
                    items:
                      description: DevicePath is a disk named outright.
                      properties:
                        crushDeviceClass:
                          description: CrushDeviceClass overrides the group's.
                          maxLength: 63
                          pattern: ^[a-zA-Z0-9][a-zA-Z0-9_.-]*$
                          type: string
                        path:
                          description: Path is a device file, a link under /dev/disk,
                            or a disk's identity.
                          maxLength: 512
                          minLength: 1
                          type: string
                      required:
                      - path
                      type: object
                    maxItems: 1024
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  rotational:
                    description: Rotational selects spinning disks if true, and the
                      others if false.
                    type: boolean
                  size:
                    description: Size is LOW:HIGH, LOW:, :HIGH or EXACT, compared
                      with the size that `device ls` prints.
                    maxLength: 96
                    minLength: 1
                    type: string
                  vendor:
                    description: Vendor is a case-sensitive part of the disk's vendor.
                    maxLength: 256
                    minLength: 1
                    type: string
                type: object
                x-kubernetes-validations:
                - message: give exactly one of paths, all, and filters (model, vendor,
                    size, rotational)
                  rule: '[has(self.paths), has(self.all) && self.all, has(self.model)
                    || has(self.vendor) || has(self.size) || has(self.rotational)].filter(x,
                    x).size() == 1'
              dbDevices:
                description: DBDevices selects the disks that those OSDs share for
                  their DBs.
                properties:
                  all:
                    description: All selects every available disk.
                    type: boolean
                  limit:
                    description: Limit caps the disks that the group holds on each
                      host. It does not apply to paths.
                    format: int32
                    minimum: 1
                    type: integer
                  model:
                    description: Model is a case-sensitive part of the disk's model.
                    maxLength: 256
                    minLength: 1
                    type: string
                  paths:
                    description: Paths name disks outright. They must still be available.
                    items:
                      description: DevicePath is a disk named outright.
                      properties:
                        crushDeviceClass:
                          description: CrushDeviceClass overrides the group's.
                          maxLength: 63
                          pattern: ^[a-zA-Z0-9][a-zA-Z0-9_.-]*$
                          type: string
                        path:
                          description: Path is a device file, a link under /dev/disk,
                            or a disk's identity.
                          maxLength: 512
                          minLength: 1
                          type: string
                      required:
                      - path
                      type: object
                    maxItems: 1024
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  rotational:
                    description: Rotational selects spinning disks if true, and the
                      others if false.
                    type: boolean
                  size:
                    description: Size is LOW:HIGH, LOW:, :HIGH or EXACT, compared
                      with the size that `device ls` prints.
                    maxLength: 96
                    minLength: 1
                    type: string
                  vendor:
                    description: Vendor is a case-sensitive part of the disk's vendor.
                    maxLength: 256
                    minLength: 1
                    type: string
                type: object
                x-kubernetes-validations:
                - message: give exactly one of paths, all, and filters (model, vendor,
                    size, rotational)
                  rule: '[has(self.paths), has(self.all) && self.all, has(self.model)
                    || has(self.vendor) || has(self.size) || has(self.rotational)].filter(x,
                    x).size() == 1'
              encrypted:
                description: Encrypted puts the OSDs under dm-crypt. Rook sets this
                  for a whole node.
                type: boolean
              filterLogic:
                description: FilterLogic joins the filters within each selector. The
                  default is AND.
                enum:
                - AND
                - OR
                type: string
              once:
                description: Once makes the operator set unmanaged as soon as the
                  group's OSDs run.
                type: boolean
              osdsPerDevice:
                description: OSDsPerDevice splits each data disk. The default is 1.
                format: int32
                maximum: 256
                minimum: 1
                type: integer
              placement:
                description: Placement selects the hosts.
                properties:
                  hostPattern:
                    description: HostPattern is a glob over the names of Nodes.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  hostRegex:
                    description: HostRegex is a regular expression over them, anchored
                      at its start.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  hosts:
                    description: Hosts are names of Nodes.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 5000
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  label:
                    description: 'Label is a host label: L selects the Nodes labelled
                      ceph-label/L.'
                    maxLength: 63
                    minLength: 1
                    type: string
                type: object
                x-kubernetes-validations:
                - message: give hosts, or else a label, a pattern or both
                  rule: has(self.hosts) != (has(self.label) || has(self.hostPattern)
                    || has(self.hostRegex))
                - message: give hostPattern or hostRegex, not both
                  rule: '!has(self.hostPattern) || !has(self.hostRegex)'
              serviceID:
                description: ServiceID is Ceph's service_id, where it differs from
                  the object's name.
                maxLength: 253
                pattern: ^[a-zA-Z0-9_.-]+$
                type: string
              unmanaged:
                description: 'Unmanaged pauses the group: it takes no further disk.'
                type: boolean
            required:
            - clusterNamespace
            - dataDevices
            - placement
            type: object
            x-kubernetes-validations:
            - message: all is only for dataDevices
              rule: '!has(self.dbDevices) || !has(self.dbDevices.all) || !self.dbDevices.all'
            - message: blockDBSize needs dbDevices
              rule: '!has(self.blockDBSize) || has(self.dbDevices)'
          status:
            description: DriveGroupStatus is how far the group has come.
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
              hosts:
                description: Hosts are those that match, and those where the group
                  still has disks, sorted by name.
                items:
                  description: DriveGroupHost is the group's state on one host.
                  properties:
                    handover:
                      description: |-
                        Handover is a digest of the disks last written to the CephCluster, kept
                        until their OSDs run. It shows when another writer has undone that write.
                      maxLength: 64
                      type: string
                    message:
                      description: Message says what the host waits for, or why it
                        gives no disk.
                      maxLength: 1024
                      type: string
                    name:
                      description: Name is the Node's name.
                      maxLength: 253
                      type: string
                    osds:
                      description: OSDs are the numbers of the group's OSDs here.
                      items:
                        format: int32
                        type: integer
                      maxItems: 4096
                      type: array
                      x-kubernetes-list-type: atomic
                    pathsFilled:
                      description: |-
                        PathsFilled is the last generation in which the group held every disk that it names here.
                        After that, a kernel name such as /dev/sdb takes no other disk that comes to bear it.
                      format: int64
                      type: integer
                  required:
                  - name
                  type: object
                maxItems: 5000
                type: array
                x-kubernetes-list-type: atomic
              patch:
                description: Patch is a merge patch, in YAML, that the CephCluster
                  needs and that Stowage will not apply itself.
                maxLength: 1572864
                type: string
              runningOSDs:
                description: RunningOSDs counts those whose pod is ready.
                format: int32
                type: integer
              wantedOSDs:
                description: WantedOSDs counts the OSDs of the disks that the group
                  has taken.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
