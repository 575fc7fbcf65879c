---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: corelayouts.stowage.dev
spec:
  group: stowage.dev
  names:
    categories:
    - stowage
    kind: CoreLayout
    listKind: CoreLayoutList
    plural: corelayouts
    singular: corelayout
  scope: Cluster
  versions:
  - additionalPrinterColumns:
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
        description: CoreLayout divides the cores of some nodes into pools.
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
            description: CoreLayoutSpec says which nodes to divide, and how. The infra
              pool gets the cores that are left.
            properties:
              cmk:
                description: |-
                  CMK, if present, lets pods that were written for Intel's CMK run as they are.
                  The exclusive pools then go by CMK's resource names instead of ours.
                properties:
                  installDir:
                    default: /opt/bin
                    description: InstallDir is the folder in which those pods find
                      `cmk`.
                    maxLength: 256
                    type: string
                    x-kubernetes-validations:
                    - message: installDir is a clean absolute path, such as /opt/bin
                      rule: self.matches('^(/[-_a-zA-Z0-9][-_.a-zA-Z0-9]*)+$')
                type: object
              coreClasses:
                description: CoreClasses says whether some cores count as faster than
                  others. The default is NodeLabels.
                enum:
                - NodeLabels
                - None
                - SST-BF
                - SST-CP
                type: string
              exclusive:
                description: Exclusive has cores that one container each can request.
                properties:
                  cores:
                    description: Cores counts physical cores, each with all its threads.
                    format: int32
                    maximum: 8192
                    minimum: 0
                    type: integer
                  mode:
                    description: Mode is the order in which cores are taken. The default
                      is packed, and for storage spread.
                    enum:
                    - packed
                    - spread
                    type: string
                  numaNode:
                    description: NUMANode keeps the pool within one NUMA node.
                    format: int32
                    minimum: 0
                    type: integer
                  socket:
                    description: Socket keeps the pool within one socket.
                    format: int32
                    minimum: 0
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: give socket or numaNode, not both
                  rule: '!has(self.socket) || !has(self.numaNode)'
              exclusiveNonIsolcpus:
                description: |-
                  ExclusiveNonIsolcpus lists the cores of a second exclusive pool, which the
                  kernel does not isolate. They are numbered as by `lscpu -p`: "4,6-7".
                maxLength: 4096
                type: string
                x-kubernetes-validations:
                - message: exclusiveNonIsolcpus is a list of core ids, such as 4,6-7
                  rule: self.matches('^([0-9]{1,4}(-[0-9]{1,4})?(,[0-9]{1,4}(-[0-9]{1,4})?)*)?$')
              nodeSelector:
                description: NodeSelector picks the nodes by their labels.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              nodes:
                description: Nodes names the nodes.
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                maxItems: 5000
                minItems: 1
                type: array
                x-kubernetes-list-type: set
              shared:
                description: Shared has cores for all pods that ask for them by annotation.
                properties:
                  cores:
                    description: Cores counts physical cores, each with all its threads.
                    format: int32
                    maximum: 8192
                    minimum: 0
                    type: integer
                  mode:
                    description: Mode is the order in which cores are taken. The default
                      is packed, and for storage spread.
                    enum:
                    - packed
                    - spread
                    type: string
                  numaNode:
                    description: NUMANode keeps the pool within one NUMA node.
                    format: int32
                    minimum: 0
                    type: integer
                  socket:
                    description: Socket keeps the pool within one socket.
                    format: int32
                    minimum: 0
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: give socket or numaNode, not both
                  rule: '!has(self.socket) || !has(self.numaNode)'
              storage:
                description: Storage has cores for OSDs and bricks. Without any, those
                  run on infra.
                properties:
                  cores:
                    description: Cores counts physical cores, each with all its threads.
                    format: int32
                    maximum: 8192
                    minimum: 0
                    type: integer
                  mode:
                    description: Mode is the order in which cores are taken. The default
                      is packed, and for storage spread.
                    enum:
                    - packed
                    - spread
                    type: string
                  numaNode:
                    description: NUMANode keeps the pool within one NUMA node.
                    format: int32
                    minimum: 0
                    type: integer
                  socket:
                    description: Socket keeps the pool within one socket.
                    format: int32
                    minimum: 0
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: give socket or numaNode, not both
                  rule: '!has(self.socket) || !has(self.numaNode)'
              taint:
                description: Taint gives the nodes CMK's taint, cmk=true:NoSchedule.
                type: boolean
            type: object
            x-kubernetes-validations:
            - message: give either nodes or nodeSelector; an empty nodeSelector selects
                every node
              rule: has(self.nodes) != has(self.nodeSelector)
          status:
            description: CoreLayoutStatus says how far each node has come.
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
              nodes:
                description: Nodes has the nodes that the layout selects or has yet
                  to let go of, sorted by name.
                items:
                  description: CoreLayoutNode is the state of a layout on one node.
                    Its StorageNode has the details.
                  properties:
                    message:
                      description: Message says what a node that is not InForce waits
                        for.
                      maxLength: 2048
                      type: string
                    name:
                      description: Name is the node's.
                      maxLength: 253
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
                    warnings:
                      description: Warnings do not keep the layout from working.
                      items:
                        description: CoreProblem is something that a person should
                          put right.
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
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - name
                  - state
                  type: object
                maxItems: 5000
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: a layout's name has at most 63 characters, because it becomes a
            label of its nodes
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
