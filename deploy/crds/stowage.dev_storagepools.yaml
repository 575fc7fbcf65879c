---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: storagepools.stowage.dev
spec:
  group: stowage.dev
  names:
    categories:
    - stowage
    kind: StoragePool
    listKind: StoragePoolList
    plural: storagepools
    singular: storagepool
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.health
      name: Health
      type: string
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
        description: StoragePool is a Gluster volume, out of which PersistentVolumes
          are made.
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
            description: StoragePoolSpec says what a pool is made of.
            properties:
              allowSharedNodes:
                default: false
                description: AllowSharedNodes accepts two members of a set on one
                  node, where they fail together.
                type: boolean
              bricks:
                description: |-
                  Bricks hold the data. Neighbours form a set, and each file lives on one set.
                  Only a PoolOperation changes them, or the type.
                items:
                  description: Brick is a directory on a node, a whole disk, or a
                    PersistentVolumeClaim.
                  properties:
                    device:
                      description: Device is a blank disk, by its identity or any
                        of its names. From then on it is found by identity.
                      maxLength: 512
                      minLength: 1
                      type: string
                    fileSystemUUID:
                      description: FileSystemUUID is that of a device which came with
                        its brick. Adopting and importing set it.
                      maxLength: 36
                      type: string
                    node:
                      description: Node has the path or the device.
                      maxLength: 253
                      minLength: 1
                      type: string
                    path:
                      description: Path is a directory on a file system with extended
                        attributes. The data goes into data/brick below it.
                      maxLength: 1024
                      type: string
                      x-kubernetes-validations:
                      - message: a path is absolute, below /, and without . or ..
                        rule: self.matches('^(/[^/]+)+/?$') && !self.matches('/[.][.]?(/|$)')
                    pvc:
                      description: PVC is a file-system claim in Stowage's namespace.
                        The data goes into data/brick on it.
                      maxLength: 253
                      minLength: 1
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - message: a brick has exactly one of path, device and pvc
                    rule: '[has(self.path), has(self.device), has(self.pvc)].exists_one(given,
                      given)'
                  - message: a path or a device needs a node, and a pvc takes none
                    rule: has(self.node) != has(self.pvc)
                maxItems: 96
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              disperse:
                description: Disperse gives the erasure code of a Disperse pool.
                properties:
                  data:
                    description: Data is the number of bricks in a set that must work.
                    format: int32
                    maximum: 16
                    minimum: 2
                    type: integer
                  redundancy:
                    description: Redundancy is the number of bricks in a set that
                      may fail.
                    format: int32
                    maximum: 15
                    minimum: 1
                    type: integer
                required:
                - data
                - redundancy
                type: object
                x-kubernetes-validations:
                - message: disperse cannot change; make another pool and copy the
                    data
                  rule: self == oldSelf
                - message: data must be greater than redundancy
                  rule: self.data > self.redundancy
                - message: data must be even; 2, 4, 8 and 16 write fastest
                  rule: self.data % 2 == 0
              external:
                description: External says where to find the volume of an External
                  pool.
                properties:
                  hosts:
                    description: Hosts are tried in order for the volume's description.
                    items:
                      maxLength: 253
                      pattern: ^[A-Za-z0-9]([-.A-Za-z0-9]*[A-Za-z0-9])?$
                      type: string
                    maxItems: 32
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  mountOptions:
                    description: MountOptions are flags of the glusterfs client without
                      their dashes, such as log-level=WARNING.
                    items:
                      maxLength: 256
                      pattern: ^[a-z][-a-z0-9]*(=[!-~]+)?$
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  port:
                    default: 24007
                    description: Port is glusterd's.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                  volume:
                    description: Volume is the Gluster volume's name.
                    maxLength: 128
                    pattern: ^[A-Za-z0-9_][-A-Za-z0-9_]*$
                    type: string
                    x-kubernetes-validations:
                    - message: volume cannot change; make another pool
                      rule: self == oldSelf
                required:
                - hosts
                - volume
                type: object
              options:
                additionalProperties:
                  type: string
                description: Options tune Gluster, under the names that `gluster volume
                  set` uses. The reference lists them.
                maxProperties: 64
                type: object
              reclaimPolicy:
                default: Delete
                description: ReclaimPolicy says what becomes of a deleted volume's
                  data.
                enum:
                - Delete
                - Archive
                - Retain
                type: string
              removedSets:
                description: |-
                  RemovedSets numbers the sets that have left the pool, which `stowage pool remove-set` does
                  once one is empty. Their bricks stay listed, because the others are known by position.
                items:
                  format: int32
                  maximum: 95
                  minimum: 0
                  type: integer
                maxItems: 95
                type: array
                x-kubernetes-list-type: set
              resources:
                description: Resources are those of each brick, together with its
                  heal daemon. An External pool takes none.
                properties:
                  claims:
                    description: |-
                      Claims lists the names of resources, defined in spec.resourceClaims,
                      that are used by this container.

                      This field depends on the
                      DynamicResourceAllocation feature gate.

                      This field is immutable. It can only be set for containers.
                    items:
                      description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                      properties:
                        name:
                          description: |-
                            Name must match the name of one entry in pod.spec.resourceClaims of
                            the Pod where this field is used. It makes that resource available
                            inside a container.
                          type: string
                        request:
                          description: |-
                            Request is the name chosen for a request in the referenced claim.
                            If empty, everything from the claim is made available, otherwise
                            only the result of this request.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  limits:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: |-
                      Limits describes the maximum amount of compute resources allowed.
                      More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                    type: object
                  requests:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: |-
                      Requests describes the minimum amount of compute resources required.
                      If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                      otherwise to an implementation-defined value. Requests cannot exceed Limits.
                      More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                    type: object
                type: object
              singleVolume:
                default: false
                description: SingleVolume gives the whole pool to one PersistentVolume.
                type: boolean
                x-kubernetes-validations:
                - message: singleVolume cannot change
                  rule: self == oldSelf
              storageClassName:
                description: StorageClassName names the pool's StorageClass. The default
                  is "stowage." and the pool's name.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
                x-kubernetes-validations:
                - message: storageClassName cannot change; make another StorageClass
                    that names the pool
                  rule: self == oldSelf
              suspend:
                description: Suspend stops Stowage from changing the pool's objects.
                  The bricks go on serving.
                type: boolean
              tiebreaker:
                description: Tiebreaker lets a Replica2 set work with either of its
                  bricks. It holds no data.
                properties:
                  node:
                    description: Node runs the tiebreaker.
                    maxLength: 253
                    minLength: 1
                    type: string
                  path:
                    description: Path is a directory on that node.
                    maxLength: 1024
                    type: string
                    x-kubernetes-validations:
                    - message: a path is absolute, below /, and without . or ..
                      rule: self.matches('^(/[^/]+)+/?$') && !self.matches('/[.][.]?(/|$)')
                required:
                - node
                - path
                type: object
                x-kubernetes-validations:
                - message: the tiebreaker cannot change
                  rule: self == oldSelf
              tls:
                default: false
                description: TLS encrypts the traffic to the bricks, with certificates
                  that Stowage issues and renews.
                type: boolean
                x-kubernetes-validations:
                - message: tls cannot change, because that would cut off every mount
                  rule: self == oldSelf
              tolerations:
                description: Tolerations let the bricks run on tainted nodes. An External
                  pool takes none.
                items:
                  description: |-
                    The pod this Toleration is attached to tolerates any taint that matches
                    the triple <key,value,effect> using the matching operator <operator>.
                  properties:
                    effect:
                      description: |-
                        Effect indicates the taint effect to match. Empty means match all taint effects.
                        When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                      type: string
                    key:
                      description: |-
                        Key is the taint key that the toleration applies to. Empty means match all taint keys.
                        If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                      type: string
                    operator:
                      description: |-
                        Operator represents a key's relationship to the value.
                        Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                        Exists is equivalent to wildcard for value, so that a pod can
                        tolerate all taints of a particular category.
                        Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                      type: string
                    tolerationSeconds:
                      description: |-
                        TolerationSeconds represents the period of time the toleration (which must be
                        of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                        it is not set, which means tolerate the taint forever (do not evict). Zero and
                        negative values will be treated as 0 (evict immediately) by the system.
                      format: int64
                      type: integer
                    value:
                      description: |-
                        Value is the taint value the toleration matches to.
                        If the operator is Exists, the value should be empty, otherwise just a regular string.
                      type: string
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              type:
                description: Type says how the pool protects its data.
                enum:
                - Replica1
                - Replica2
                - Replica3
                - Arbiter
                - Disperse
                - External
                maxLength: 16
                type: string
              volumeID:
                description: |-
                  VolumeID re-creates a pool over its old bricks: give the status.volumeID that
                  it had, with the same name, type and bricks. Nothing is then formatted or stamped.
                maxLength: 36
                pattern: ^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$
                type: string
                x-kubernetes-validations:
                - message: volumeID cannot change
                  rule: self == oldSelf
            required:
            - type
            type: object
            x-kubernetes-validations:
            - message: external is needed by the type External, and allowed for no
                other
              rule: (self.type == 'External') == has(self.external)
            - message: bricks are needed by every type but External, which takes none
              rule: (self.type == 'External') != has(self.bricks)
            - message: disperse is needed by the type Disperse, and allowed for no
                other
              rule: (self.type == 'Disperse') == has(self.disperse)
            - message: only a Replica2 pool takes a tiebreaker
              rule: '!has(self.tiebreaker) || self.type == ''Replica2'''
            - message: 'an External pool takes no tls, volumeID or options: its glusterd
                decides those'
              rule: self.type != 'External' || !(self.tls || has(self.volumeID) ||
                has(self.options))
            - message: 'an External pool takes no tolerations: they are for bricks,
                and its mounts tolerate every taint'
              optionalOldSelf: true
              rule: self.type != 'External' || !has(self.tolerations) || size(self.tolerations)
                == 0 || oldSelf.hasValue() && has(oldSelf.value().tolerations) &&
                self.tolerations == oldSelf.value().tolerations
            - message: 'an External pool takes no resources: they are for bricks,
                and it has none'
              optionalOldSelf: true
              rule: self.type != 'External' || !has(self.resources) || !(has(self.resources.limits)
                || has(self.resources.requests) || has(self.resources.claims)) ||
                oldSelf.hasValue() && has(oldSelf.value().resources) && self.resources
                == oldSelf.value().resources
            - message: Replica2 needs bricks in multiples of 2
              rule: '!has(self.bricks) || self.type != ''Replica2'' || size(self.bricks)
                % 2 == 0'
            - message: Replica3 and Arbiter need bricks in multiples of 3
              rule: '!has(self.bricks) || !(self.type in [''Replica3'', ''Arbiter''])
                || size(self.bricks) % 3 == 0'
            - message: Disperse needs bricks in multiples of data + redundancy
              rule: '!has(self.bricks) || !has(self.disperse) || size(self.bricks)
                % (self.disperse.data + self.disperse.redundancy) == 0'
            - message: two bricks of one set are on the same node, and would fail
                together; use other nodes, or set allowSharedNodes
              rule: '!has(self.bricks) || self.allowSharedNodes || self.type == ''Replica1''
                || [has(self.disperse) ? self.disperse.data + self.disperse.redundancy
                : self.type == ''Replica2'' ? 2 : 3].all(n, [0,1,2,3,4,5,6,7,8,9].all(high,
                [0,1,2,3,4,5,6,7,8,9].map(low, 10 * high + low).all(i, i >= size(self.bricks)
                || !has(self.bricks[i].node) || [1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30].all(back,
                back > i % n || !has(self.bricks[i - back].node) || self.bricks[i
                - back].node != self.bricks[i].node))))'
            - message: the tiebreaker is on a brick's node, and would fail with it;
                use another node, or set allowSharedNodes
              rule: '!has(self.bricks) || !has(self.tiebreaker) || self.allowSharedNodes
                || self.bricks.all(b, !has(b.node) || b.node != self.tiebreaker.node)'
            - message: a tiebreaker cannot be added or removed
              rule: has(self.tiebreaker) == has(oldSelf.tiebreaker)
            - message: volumeID cannot change
              rule: has(self.volumeID) == has(oldSelf.volumeID)
            - message: storageClassName cannot change; make another StorageClass that
                names the pool
              rule: has(self.storageClassName) == has(oldSelf.storageClassName)
            - message: removedSets numbers some of the pool's sets, from 0, and never
                all
              rule: '!has(self.removedSets) || has(self.bricks) && [size(self.bricks)
                / (has(self.disperse) ? self.disperse.data + self.disperse.redundancy
                : self.type == ''Replica1'' ? 1 : self.type == ''Replica2'' ? 2 :
                3)].all(sets, size(self.removedSets) < sets && self.removedSets.all(s,
                s < sets))'
          status:
            description: StoragePoolStatus is what the operator last saw of a pool,
              and what it must remember.
            properties:
              bricks:
                description: Bricks has an entry for each of spec.bricks, in order.
                items:
                  description: BrickStatus is the state of one brick.
                  properties:
                    address:
                      description: Address is the IP address of the brick's Service.
                      maxLength: 64
                      type: string
                    capacityBytes:
                      description: 'CapacityBytes is the room for files: copies and
                        fragments are counted once.'
                      format: int64
                      type: integer
                    diskID:
                      description: DiskID is the identity of a device brick's disk.
                      maxLength: 512
                      type: string
                    freeBytes:
                      description: FreeBytes is how much of that is free. Small changes
                        are not recorded.
                      format: int64
                      type: integer
                    generation:
                      description: Generation counts the brick's replacements. Storage
                        of an earlier one is refused.
                      format: int32
                      type: integer
                    joining:
                      description: Joining is true from when an operation gives the
                        brick blank storage until it has that stamped.
                      type: boolean
                    message:
                      description: Message says why a brick is not up.
                      maxLength: 2048
                      type: string
                    node:
                      description: Node is where the brick runs, or last ran.
                      maxLength: 253
                      type: string
                    outdated:
                      description: Outdated is true while its pod runs an older image,
                        or with older resources or tolerations.
                      type: boolean
                    pendingHeals:
                      description: PendingHeals counts the files and directories of
                        which some copy is behind.
                      format: int64
                      type: integer
                    splitBrains:
                      description: SplitBrains counts those with no copy that Gluster
                        can call the good one.
                      format: int64
                      type: integer
                    stamped:
                      description: Stamped is true once the brick bears the pool's
                        identity. It is never stamped again.
                      type: boolean
                    state:
                      description: State is what the brick is doing.
                      enum:
                      - Blank
                      - Up
                      - Down
                      - Refused
                      - Removed
                      type: string
                    stopped:
                      description: Stopped keeps the brick without a pod, for its
                        replacement.
                      type: boolean
                  required:
                  - state
                  type: object
                maxItems: 96
                type: array
                x-kubernetes-list-type: atomic
              capacityBytes:
                description: 'CapacityBytes is the room for files: copies and fragments
                  are counted once.'
                format: int64
                type: integer
              certificatesExpireAt:
                description: CertificatesExpireAt is when the present TLS certificates
                  end. They are renewed long before.
                format: date-time
                type: string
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
              freeBytes:
                description: FreeBytes is how much of that is free. Small changes
                  are not recorded.
                format: int64
                type: integer
              healToken:
                description: HealToken is the last value of the heal annotation that
                  was acted on.
                maxLength: 253
                type: string
              health:
                description: Health is that of the worst set.
                enum:
                - Creating
                - Healthy
                - Degraded
                - Unavailable
                - Removed
                type: string
              layoutRevision:
                description: LayoutRevision rises with each such change. The bricks'
                  stamps follow it.
                format: int32
                type: integer
              moving:
                description: Moving is true while an operation moves files between
                  sets, for which it may raise volumes' limits.
                type: boolean
              nextLayout:
                description: NextLayout is the one change of spec.type and spec.bricks
                  that is allowed. An operation sets it, and makes that change.
                properties:
                  bricks:
                    description: Bricks are the next spec.bricks.
                    items:
                      description: Brick is a directory on a node, a whole disk, or
                        a PersistentVolumeClaim.
                      properties:
                        device:
                          description: Device is a blank disk, by its identity or
                            any of its names. From then on it is found by identity.
                          maxLength: 512
                          minLength: 1
                          type: string
                        fileSystemUUID:
                          description: FileSystemUUID is that of a device which came
                            with its brick. Adopting and importing set it.
                          maxLength: 36
                          type: string
                        node:
                          description: Node has the path or the device.
                          maxLength: 253
                          minLength: 1
                          type: string
                        path:
                          description: Path is a directory on a file system with extended
                            attributes. The data goes into data/brick below it.
                          maxLength: 1024
                          type: string
                          x-kubernetes-validations:
                          - message: a path is absolute, below /, and without . or
                              ..
                            rule: self.matches('^(/[^/]+)+/?$') && !self.matches('/[.][.]?(/|$)')
                        pvc:
                          description: PVC is a file-system claim in Stowage's namespace.
                            The data goes into data/brick on it.
                          maxLength: 253
                          minLength: 1
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: a brick has exactly one of path, device and pvc
                        rule: '[has(self.path), has(self.device), has(self.pvc)].exists_one(given,
                          given)'
                      - message: a path or a device needs a node, and a pvc takes
                          none
                        rule: has(self.node) != has(self.pvc)
                    maxItems: 96
                    type: array
                    x-kubernetes-list-type: atomic
                  type:
                    description: Type is the next spec.type.
                    enum:
                    - Replica1
                    - Replica2
                    - Replica3
                    - Arbiter
                    - Disperse
                    - External
                    maxLength: 16
                    type: string
                required:
                - bricks
                - type
                type: object
              operation:
                description: Operation names the PoolOperation that is at work on
                  the pool.
                maxLength: 63
                type: string
              outdatedMounts:
                description: OutdatedMounts names the nodes whose mount holder runs
                  an older image, 64 at most.
                items:
                  maxLength: 253
                  type: string
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              pendingHeals:
                description: PendingHeals counts the files and directories of which
                  some copy is behind.
                format: int64
                type: integer
              setStates:
                description: SetStates has the sets that are joining or leaving the
                  pool.
                items:
                  description: SetInTransit is a set that is on its way into or out
                    of its pool.
                  properties:
                    set:
                      description: Set is the set's number, from 0.
                      format: int32
                      type: integer
                    state:
                      description: State is how far it takes part.
                      enum:
                      - New
                      - Standby
                      - Closed
                      type: string
                  required:
                  - set
                  - state
                  type: object
                maxItems: 96
                type: array
                x-kubernetes-list-map-keys:
                - set
                x-kubernetes-list-type: map
              sets:
                description: Sets has an entry for each set, in order.
                items:
                  description: SetStatus is the state of one set of bricks.
                  properties:
                    capacityBytes:
                      description: 'CapacityBytes is the room for files: copies and
                        fragments are counted once.'
                      format: int64
                      type: integer
                    freeBytes:
                      description: FreeBytes is how much of that is free. Small changes
                        are not recorded.
                      format: int64
                      type: integer
                    health:
                      description: Health sums up the set.
                      enum:
                      - Creating
                      - Healthy
                      - Degraded
                      - Unavailable
                      - Removed
                      type: string
                    pendingHeals:
                      description: PendingHeals counts the files and directories of
                        which some copy is behind.
                      format: int64
                      type: integer
                    quorum:
                      description: Quorum is true while enough bricks are up for the
                        set to be read and written.
                      type: boolean
                    splitBrains:
                      description: SplitBrains counts those with no copy that Gluster
                        can call the good one.
                      format: int64
                      type: integer
                  required:
                  - health
                  - quorum
                  type: object
                maxItems: 96
                type: array
                x-kubernetes-list-type: atomic
              splitBrains:
                description: SplitBrains counts those with no copy that Gluster can
                  call the good one.
                format: int64
                type: integer
              tiebreaker:
                description: Tiebreaker is the state of spec.tiebreaker.
                properties:
                  address:
                    description: Address is the IP address of the brick's Service.
                    maxLength: 64
                    type: string
                  capacityBytes:
                    description: 'CapacityBytes is the room for files: copies and
                      fragments are counted once.'
                    format: int64
                    type: integer
                  diskID:
                    description: DiskID is the identity of a device brick's disk.
                    maxLength: 512
                    type: string
                  freeBytes:
                    description: FreeBytes is how much of that is free. Small changes
                      are not recorded.
                    format: int64
                    type: integer
                  generation:
                    description: Generation counts the brick's replacements. Storage
                      of an earlier one is refused.
                    format: int32
                    type: integer
                  joining:
                    description: Joining is true from when an operation gives the
                      brick blank storage until it has that stamped.
                    type: boolean
                  message:
                    description: Message says why a brick is not up.
                    maxLength: 2048
                    type: string
                  node:
                    description: Node is where the brick runs, or last ran.
                    maxLength: 253
                    type: string
                  outdated:
                    description: Outdated is true while its pod runs an older image,
                      or with older resources or tolerations.
                    type: boolean
                  pendingHeals:
                    description: PendingHeals counts the files and directories of
                      which some copy is behind.
                    format: int64
                    type: integer
                  splitBrains:
                    description: SplitBrains counts those with no copy that Gluster
                      can call the good one.
                    format: int64
                    type: integer
                  stamped:
                    description: Stamped is true once the brick bears the pool's identity.
                      It is never stamped again.
                    type: boolean
                  state:
                    description: State is what the brick is doing.
                    enum:
                    - Blank
                    - Up
                    - Down
                    - Refused
                    - Removed
                    type: string
                  stopped:
                    description: Stopped keeps the brick without a pod, for its replacement.
                    type: boolean
                required:
                - state
                type: object
              volumeID:
                description: VolumeID is the identity that the bricks are stamped
                  with.
                maxLength: 36
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: a pool's name has at most 40 lower-case letters, digits and inner
            hyphens
          rule: self.metadata.name.matches('^[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?$')
        - fieldPath: .spec.type
          message: type cannot change by an edit; `stowage pool expand` raises a pool
            to Replica3, after which the manifest must say so too
          rule: self.spec.type == oldSelf.spec.type || has(oldSelf.status) && has(oldSelf.status.nextLayout)
            && self.spec.type == oldSelf.status.nextLayout.type && self.spec.bricks
            != oldSelf.spec.bricks
        - fieldPath: .spec.bricks
          message: bricks cannot be reordered, changed, added or removed by an edit;
            use `stowage pool replace-brick` or `stowage pool expand`, and then copy
            the pool's bricks into its manifest
          rule: '!has(self.spec.bricks) || !has(oldSelf.spec.bricks) || self.spec.bricks
            == oldSelf.spec.bricks || has(oldSelf.status) && has(oldSelf.status.nextLayout)
            && self.spec.type == oldSelf.status.nextLayout.type && self.spec.bricks
            == dyn(oldSelf.status.nextLayout.bricks)'
        - fieldPath: .spec.removedSets
          message: a removed set cannot return; copy the pool's removedSets into its
            manifest
          rule: '!has(oldSelf.spec.removedSets) || has(self.spec.removedSets) && oldSelf.spec.removedSets.all(s,
            s in self.spec.removedSets)'
        - fieldPath: .spec.removedSets
          message: a set cannot be removed by an edit, because its files would be
            lost; use `stowage pool remove-set`
          rule: '!has(self.spec.removedSets) || self.spec.removedSets.all(s, has(oldSelf.spec.removedSets)
            && s in oldSelf.spec.removedSets || has(oldSelf.status) && has(oldSelf.status.setStates)
            && oldSelf.status.setStates.exists(t, t.set == s && t.state != ''Closed''))'
    served: true
    storage: true
    subresources:
      status: {}
