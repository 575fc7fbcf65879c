---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: pooloperations.stowage.dev
spec:
  group: stowage.dev
  names:
    categories:
    - stowage
    kind: PoolOperation
    listKind: PoolOperationList
    plural: pooloperations
    singular: pooloperation
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.pool
      name: Pool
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
        description: |-
          PoolOperation is one piece of long work on a pool. A pool has one at work at a time, and
          the others wait. Deleting it stops the work, and undoes what can be undone.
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
            description: PoolOperationSpec is the intent.
            properties:
              confirmed:
                description: Confirmed lets an adopt take its last step, and an import
                  go on without volumes that cannot be read.
                type: boolean
              pool:
                description: Pool is the StoragePool's name.
                maxLength: 40
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: pool cannot change
                  rule: self == oldSelf
              suspend:
                description: Suspend holds the operation at its current step.
                type: boolean
              volumeID:
                description: VolumeID is the pool's status.volumeID. A later pool
                  of the same name has another, and is never touched.
                maxLength: 36
                pattern: ^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$
                type: string
                x-kubernetes-validations:
                - message: volumeID cannot change
                  rule: self == oldSelf
              work:
                description: Work says what to do.
                maxProperties: 1
                minProperties: 1
                properties:
                  adopt:
                    description: Adopt takes a pool over from Kadalu.
                    properties:
                      namespace:
                        description: Namespace is Kadalu's.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - namespace
                    type: object
                  expand:
                    description: Expand adds sets.
                    properties:
                      after:
                        description: After is the number of bricks that the pool's
                          spec has before. A pool that has grown since is never touched.
                        format: int32
                        maximum: 95
                        minimum: 1
                        type: integer
                      bricks:
                        description: Bricks form sets in their order.
                        items:
                          description: Brick is a directory on a node, a whole disk,
                            or a PersistentVolumeClaim.
                          properties:
                            device:
                              description: Device is a blank disk, by its identity
                                or any of its names. From then on it is found by identity.
                              maxLength: 512
                              minLength: 1
                              type: string
                            fileSystemUUID:
                              description: FileSystemUUID is that of a device which
                                came with its brick. Adopting and importing set it.
                              maxLength: 36
                              type: string
                            node:
                              description: Node has the path or the device.
                              maxLength: 253
                              minLength: 1
                              type: string
                            path:
                              description: Path is a directory on a file system with
                                extended attributes. The data goes into data/brick
                                below it.
                              maxLength: 1024
                              type: string
                              x-kubernetes-validations:
                              - message: a path is absolute, below /, and without
                                  . or ..
                                rule: self.matches('^(/[^/]+)+/?$') && !self.matches('/[.][.]?(/|$)')
                            pvc:
                              description: PVC is a file-system claim in Stowage's
                                namespace. The data goes into data/brick on it.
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
                        maxItems: 95
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                      rebalance:
                        description: Rebalance also moves a share of the present files
                          to the new sets.
                        type: boolean
                    required:
                    - after
                    - bricks
                    type: object
                  import:
                    description: Import rebuilds a pool from its bricks.
                    properties:
                      bricks:
                        description: Bricks are where the bricks and the tiebreaker
                          are, in any order. Blank storage stands in for one that
                          is lost.
                        items:
                          description: Brick is a directory on a node, a whole disk,
                            or a PersistentVolumeClaim.
                          properties:
                            device:
                              description: Device is a blank disk, by its identity
                                or any of its names. From then on it is found by identity.
                              maxLength: 512
                              minLength: 1
                              type: string
                            fileSystemUUID:
                              description: FileSystemUUID is that of a device which
                                came with its brick. Adopting and importing set it.
                              maxLength: 36
                              type: string
                            node:
                              description: Node has the path or the device.
                              maxLength: 253
                              minLength: 1
                              type: string
                            path:
                              description: Path is a directory on a file system with
                                extended attributes. The data goes into data/brick
                                below it.
                              maxLength: 1024
                              type: string
                              x-kubernetes-validations:
                              - message: a path is absolute, below /, and without
                                  . or ..
                                rule: self.matches('^(/[^/]+)+/?$') && !self.matches('/[.][.]?(/|$)')
                            pvc:
                              description: PVC is a file-system claim in Stowage's
                                namespace. The data goes into data/brick on it.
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
                        maxItems: 97
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                      createClaims:
                        description: CreateClaims makes the claims too, in the namespaces
                          that exist.
                        type: boolean
                    required:
                    - bricks
                    type: object
                  raiseReplicas:
                    description: RaiseReplicas makes a pool Replica3.
                    properties:
                      bricks:
                        description: 'Bricks are the new copies: two for a Replica1
                          pool, and one for a Replica2 pool.'
                        items:
                          description: Brick is a directory on a node, a whole disk,
                            or a PersistentVolumeClaim.
                          properties:
                            device:
                              description: Device is a blank disk, by its identity
                                or any of its names. From then on it is found by identity.
                              maxLength: 512
                              minLength: 1
                              type: string
                            fileSystemUUID:
                              description: FileSystemUUID is that of a device which
                                came with its brick. Adopting and importing set it.
                              maxLength: 36
                              type: string
                            node:
                              description: Node has the path or the device.
                              maxLength: 253
                              minLength: 1
                              type: string
                            path:
                              description: Path is a directory on a file system with
                                extended attributes. The data goes into data/brick
                                below it.
                              maxLength: 1024
                              type: string
                              x-kubernetes-validations:
                              - message: a path is absolute, below /, and without
                                  . or ..
                                rule: self.matches('^(/[^/]+)+/?$') && !self.matches('/[.][.]?(/|$)')
                            pvc:
                              description: PVC is a file-system claim in Stowage's
                                namespace. The data goes into data/brick on it.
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
                        maxItems: 2
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - bricks
                    type: object
                  rebalance:
                    description: Rebalance spreads the files over all sets.
                    type: object
                  removeSet:
                    description: RemoveSet drains a set and takes it out.
                    properties:
                      set:
                        description: Set is the set's number, from 0.
                        format: int32
                        maximum: 95
                        minimum: 0
                        type: integer
                    required:
                    - set
                    type: object
                  replaceBrick:
                    description: ReplaceBrick refills one brick on other storage.
                    properties:
                      force:
                        description: |-
                          Force goes on although the remaining bricks may lack the latest writes. Any other
                          brick of the set that is down is given up, and must be replaced too.
                        type: boolean
                      generation:
                        description: Generation is the one in the brick's status.
                          A brick that has been replaced since has another, and is
                          never touched.
                        format: int32
                        minimum: 0
                        type: integer
                      index:
                        description: Index is the brick's position in the pool's spec.bricks.
                        format: int32
                        maximum: 95
                        minimum: 0
                        type: integer
                      with:
                        description: With is the new storage. It may be the brick's
                          present storage, whose contents are then set aside.
                        properties:
                          device:
                            description: Device is a blank disk, by its identity or
                              any of its names. From then on it is found by identity.
                            maxLength: 512
                            minLength: 1
                            type: string
                          fileSystemUUID:
                            description: FileSystemUUID is that of a device which
                              came with its brick. Adopting and importing set it.
                            maxLength: 36
                            type: string
                          node:
                            description: Node has the path or the device.
                            maxLength: 253
                            minLength: 1
                            type: string
                          path:
                            description: Path is a directory on a file system with
                              extended attributes. The data goes into data/brick below
                              it.
                            maxLength: 1024
                            type: string
                            x-kubernetes-validations:
                            - message: a path is absolute, below /, and without .
                                or ..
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
                    required:
                    - index
                    - with
                    type: object
                  resolveSplitBrain:
                    description: ResolveSplitBrain settles files whose copies disagree.
                    properties:
                      files:
                        description: Files are the only ones that are touched.
                        items:
                          description: SplitFile is a file whose copies disagree,
                            and the user's choice among them.
                          properties:
                            copies:
                              description: Copies are what the user was shown. If
                                one has changed since, the file is left alone.
                              items:
                                description: FileCopy is what one brick has of a file.
                                properties:
                                  access:
                                    description: Access is its mode, owner and group.
                                    maxLength: 32
                                    type: string
                                  arbiter:
                                    description: Arbiter is true of a copy that has
                                      no data.
                                    type: boolean
                                  blames:
                                    description: Blames lists the bricks that it takes
                                      to be behind.
                                    items:
                                      format: int32
                                      type: integer
                                    maxItems: 3
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  brick:
                                    description: Brick is the brick's position.
                                    format: int32
                                    type: integer
                                  directory:
                                    description: Directory is true of a directory.
                                    type: boolean
                                  gfid:
                                    description: GFID is Gluster's identity for the
                                      file. It differs if each side made a file of
                                      that name.
                                    maxLength: 36
                                    type: string
                                  modified:
                                    description: Modified is when it was last written,
                                      by its node's clock.
                                    format: date-time
                                    type: string
                                  sizeBytes:
                                    description: SizeBytes is its length.
                                    format: int64
                                    type: integer
                                required:
                                - access
                                - brick
                                - gfid
                                - modified
                                - sizeBytes
                                type: object
                              maxItems: 3
                              minItems: 1
                              type: array
                              x-kubernetes-list-type: atomic
                            keep:
                              description: Keep is the position of the brick whose
                                copy is good.
                              format: int32
                              maximum: 95
                              minimum: 0
                              type: integer
                            path:
                              description: Path starts with "/" at the root of the
                                pool. Without one, the copies' GFID finds the file.
                              maxLength: 4096
                              type: string
                          required:
                          - copies
                          - keep
                          type: object
                        maxItems: 100
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - files
                    type: object
                  restart:
                    description: Restart brings the pool's pods up to date, one brick
                      of a set at a time.
                    properties:
                      all:
                        description: All restarts the bricks that are up to date too.
                        type: boolean
                    type: object
                type: object
                x-kubernetes-validations:
                - message: work cannot change; delete the operation and make another
                  rule: self == oldSelf
            required:
            - pool
            - volumeID
            - work
            type: object
          status:
            description: PoolOperationStatus is how far an operation has come.
            properties:
              adoption:
                description: Adoption is what an adopt found.
                properties:
                  bricks:
                    description: Bricks are Kadalu's, in order, with each device named
                      by its identity.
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
                type: object
              census:
                description: Census is how far a removeSet has read its bricks.
                properties:
                  brick:
                    description: Brick counts the set's bricks that have been read.
                    format: int32
                    type: integer
                  bytes:
                    description: Bytes is the size of the files that were found before
                      the drain.
                    format: int64
                    type: integer
                  shard:
                    description: Shard is how far the next has been read, out of 256.
                    format: int32
                    type: integer
                type: object
              conditions:
                description: Conditions are Ready, Reconciling and Stalled. Their
                  message names what blocks the step.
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
              notes:
                description: Notes are what the user should know afterwards.
                items:
                  maxLength: 2048
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              overwriting:
                description: Overwriting is true once a resolveSplitBrain has begun
                  on the file that progress has come to.
                type: boolean
              progress:
                description: Progress is that of the step, if it can be counted.
                properties:
                  done:
                    description: Done is how much is behind it.
                    format: int64
                    type: integer
                  total:
                    description: Total is an estimate, and absent if there is none.
                    format: int64
                    type: integer
                  unit:
                    description: Unit is what is counted, such as bytes, files or
                      bricks.
                    maxLength: 32
                    type: string
                required:
                - done
                - unit
                type: object
              replacement:
                description: Replacement is what a replaceBrick found when it began.
                properties:
                  newDiskID:
                    description: NewDiskID is that of the new disk.
                    maxLength: 512
                    type: string
                  old:
                    description: Old is the storage that the brick had.
                    properties:
                      device:
                        description: Device is a blank disk, by its identity or any
                          of its names. From then on it is found by identity.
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
                  oldDiskID:
                    description: OldDiskID is the identity of its disk, if it had
                      one of its own.
                    maxLength: 512
                    type: string
                  oldUpAt:
                    description: OldUpAt is when the old brick was last seen up with
                      nothing to heal, just before its stop. A dead one has none.
                    format: date-time
                    type: string
                  stops:
                    description: 'Stops are the positions of the bricks that the operation
                      stops: the old one, and any that it gives up.'
                    items:
                      format: int32
                      type: integer
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - old
                type: object
              step:
                description: Step is the one under way.
                maxLength: 64
                type: string
              stepSince:
                description: StepSince is when it began.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: an operation's name has at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
