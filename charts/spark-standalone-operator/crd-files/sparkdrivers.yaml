# Generated from operator/api by crdgen. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sparkdrivers.sparkstandalone.io
spec:
  group: sparkstandalone.io
  names:
    kind: SparkDriver
    plural: sparkdrivers
    shortNames:
    - ssdriver
    singular: sparkdriver
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.attempts
      name: Attempts
      type: integer
    - jsonPath: .status.nodeName
      name: Node
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      type: string
    - jsonPath: .status.driverId
      name: Driver ID
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One Spark driver process, relaunched on failure if it is supervised.
        properties:
          spec:
            description: The driver to run, and the executors that it gets if it registers.
            properties:
              activeDeadlineSeconds:
                description: Fail the job if it has run this long.
                maximum: 2147483647.0
                minimum: 1.0
                nullable: true
                type: integer
              arguments:
                description: 'Arguments for the application, passed unchanged: `$(NAME)` is not expanded.'
                items:
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              batchScheduler:
                description: 'Ignored with a warning: the operator queues and places jobs itself.'
                nullable: true
                type: string
              batchSchedulerOptions:
                description: 'Ignored with a warning: the operator queues and places jobs itself.'
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              deps:
                description: Libraries and files that the job needs.
                nullable: true
                properties:
                  archives:
                    description: Archives to unpack in every executor's working directory.
                    items:
                      type: string
                    type: array
                  excludePackages:
                    description: Packages to exclude, as group:artifact.
                    items:
                      type: string
                    type: array
                  files:
                    description: Files for every executor's working directory.
                    items:
                      type: string
                    type: array
                  jars:
                    description: Jars for both roles' class paths.
                    items:
                      type: string
                    type: array
                  packages:
                    description: Maven coordinates, as group:artifact:version.
                    items:
                      type: string
                    type: array
                  pyFiles:
                    description: .py, .zip or .egg files for the Python path.
                    items:
                      type: string
                    type: array
                  repositories:
                    description: More Maven repositories to search.
                    items:
                      type: string
                    type: array
                type: object
              driver:
                description: The driver's size and pod.
                properties:
                  affinity:
                    description: The pod's affinity.
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  annotations:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: Annotations for the pod.
                    type: object
                  configMaps:
                    description: ConfigMaps to mount.
                    items:
                      properties:
                        name:
                          description: The ConfigMap's name.
                          type: string
                        path:
                          description: The directory to mount it at.
                          type: string
                      required:
                      - name
                      - path
                      type: object
                    type: array
                  coreLimit:
                    description: The pod's CPU limit. The default is none.
                    x-kubernetes-preserve-unknown-fields: true
                  coreRequest:
                    description: The pod's CPU request, such as 500m. The default is the operator's CPU per core, times cores.
                    x-kubernetes-preserve-unknown-fields: true
                  cores:
                    description: Spark cores, a whole number. The default is 1. For a fraction of a CPU set coreRequest.
                    nullable: true
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a whole number, at least 1; for a fraction of a CPU set coreRequest
                      rule: 'type(self) == int ? self >= 1 : self.matches(''^[1-9][0-9]*$'')'
                  deleteOnTermination:
                    description: 'Ignored, with a warning if false: finished executors are always deleted.'
                    nullable: true
                    type: boolean
                  dnsConfig:
                    description: The pod's DNS settings.
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  env:
                    description: Environment variables, as in a container.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  envFrom:
                    description: Sources of environment variables, as in a container.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  envSecretKeyRefs:
                    additionalProperties:
                      properties:
                        key:
                          description: The key within it.
                          type: string
                        name:
                          description: The Secret's name.
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    description: Environment variables by name, read from Secrets.
                    type: object
                  envVars:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: Environment variables by name, passed unchanged.
                    type: object
                  gpu:
                    description: GPUs for each pod.
                    nullable: true
                    properties:
                      name:
                        description: The extended resource, such as nvidia.com/gpu.
                        type: string
                      quantity:
                        description: The number of devices.
                        format: int64
                        minimum: 0.0
                        type: integer
                    required:
                    - name
                    - quantity
                    type: object
                  hostAliases:
                    description: Entries for the pod's hosts file.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  hostNetwork:
                    description: 'Refused if true: each pod needs its own address.'
                    nullable: true
                    type: boolean
                    x-kubernetes-validations:
                    - message: 'not supported: each pod needs its own address; expose ports with a Service'
                      rule: self == false
                  image:
                    description: The image for this role, in place of spec.image.
                    nullable: true
                    type: string
                  initContainers:
                    description: Containers that run to completion before Spark starts.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  instances:
                    description: 'Executors only: how many to run, or to start with under dynamic allocation. Can be changed while the job runs.'
                    maximum: 2147483647.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                    x-kubernetes-validations:
                    - message: a job has one driver; set executor.instances
                      rule: 'false'
                  javaOptions:
                    description: More JVM options. Set the heap with memory, not -Xmx.
                    nullable: true
                    type: string
                  kubernetesMaster:
                    description: 'Ignored: Spark does not call the Kubernetes API.'
                    nullable: true
                    type: string
                  labels:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: Labels for the pod.
                    type: object
                  lifecycle:
                    description: The Spark container's lifecycle hooks.
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  memory:
                    description: The JVM's heap, such as 512m or 2g. A bare number is MiB. The default is 1g.
                    nullable: true
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a size such as 512m, 2g, 1.5g or 2Gi
                      rule: 'type(self) == int ? self >= 0 : self.matches(''^[0-9]+([.][0-9]+)? ?([kKmMgGtT][iI]?)?[bB]?$'')'
                  memoryLimit:
                    description: 'The container''s memory limit. The default is its request: heap plus overhead.'
                    nullable: true
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a size such as 512m, 2g, 1.5g or 2Gi
                      rule: 'type(self) == int ? self >= 0 : self.matches(''^[0-9]+([.][0-9]+)? ?([kKmMgGtT][iI]?)?[bB]?$'')'
                  memoryOverhead:
                    description: Memory beyond the heap. The default is memoryOverheadFactor of the heap, and at least 384m.
                    nullable: true
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a size such as 512m, 2g, 1.5g or 2Gi
                      rule: 'type(self) == int ? self >= 0 : self.matches(''^[0-9]+([.][0-9]+)? ?([kKmMgGtT][iI]?)?[bB]?$'')'
                  nodeSelector:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: Node labels that this role requires.
                    type: object
                  podName:
                    description: 'Ignored with a warning: pods are named after the job.'
                    nullable: true
                    type: string
                  podSecurityContext:
                    description: The pod's security context. Unset fields default to the restricted Pod Security level.
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  ports:
                    description: The Spark container's ports.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  priorityClassName:
                    description: The pod's priority class.
                    nullable: true
                    type: string
                  schedulerName:
                    description: 'Ignored with a warning: the operator chooses each pod''s node.'
                    nullable: true
                    type: string
                  secrets:
                    description: Secrets to mount.
                    items:
                      properties:
                        name:
                          description: The Secret's name.
                          type: string
                        path:
                          description: The directory to mount it at.
                          type: string
                        secretType:
                          description: |-
                            `GCPServiceAccount` points GOOGLE_APPLICATION_CREDENTIALS at the key key.json.
                            `HadoopDelegationToken` points HADOOP_TOKEN_FILE_LOCATION at the key hadoop.token.
                          enum:
                          - Generic
                          - GCPServiceAccount
                          - HadoopDelegationToken
                          - null
                          nullable: true
                          type: string
                      required:
                      - name
                      - path
                      type: object
                    type: array
                  securityContext:
                    description: The Spark container's security context. Unset fields default to the restricted Pod Security level.
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  serviceAccount:
                    description: The pod's service account. Its token is mounted only if the template sets automountServiceAccountToken.
                    nullable: true
                    type: string
                  serviceAnnotations:
                    description: 'Ignored with a warning: no Service is made.'
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  serviceLabels:
                    description: 'Ignored with a warning: no Service is made.'
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  shareProcessNamespace:
                    description: Let the pod's containers see each other's processes.
                    nullable: true
                    type: boolean
                  sidecars:
                    description: Containers that run beside Spark and stop when it does.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  template:
                    description: A pod template. The other fields of the role override it.
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  terminationGracePeriodSeconds:
                    description: Seconds that the pod has to stop.
                    format: int64
                    minimum: 0.0
                    nullable: true
                    type: integer
                  tolerations:
                    description: The pod's tolerations.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  volumeMounts:
                    description: Mounts of spec.volumes in the Spark container.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
              driverIngressOptions:
                description: 'Ignored with a warning: create your own Service and Ingress.'
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              driverPodDisruptionBudget:
                description: 'Refused if true: create your own PodDisruptionBudget.'
                nullable: true
                type: boolean
                x-kubernetes-validations:
                - message: 'not supported: create a PodDisruptionBudget for spark-role=driver'
                  rule: self == false
              dynamicAllocation:
                description: Lets the driver request and release executors according to its load.
                nullable: true
                properties:
                  enabled:
                    description: Turns dynamic allocation on.
                    nullable: true
                    type: boolean
                  initialExecutors:
                    description: Executors to start with. The largest of this, minExecutors and executor.instances counts.
                    maximum: 2147483647.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  maxExecutors:
                    description: The maximum number of executors.
                    maximum: 2147483647.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                  minExecutors:
                    description: The minimum number of executors.
                    maximum: 2147483647.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  shuffleTrackingEnabled:
                    description: Keep executors that hold shuffle output. On by default, as there is no shuffle service.
                    nullable: true
                    type: boolean
                  shuffleTrackingTimeout:
                    description: Milliseconds after which an idle executor is removed even though it holds shuffle output.
                    format: int64
                    minimum: 0.0
                    nullable: true
                    type: integer
                type: object
                x-kubernetes-validations:
                - fieldPath: .minExecutors
                  message: minExecutors must not exceed maxExecutors
                  rule: '!has(self.minExecutors) || !has(self.maxExecutors) || self.minExecutors <= self.maxExecutors'
              executor:
                description: The executors' number, size and pods.
                properties:
                  affinity:
                    description: The pod's affinity.
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  annotations:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: Annotations for the pod.
                    type: object
                  configMaps:
                    description: ConfigMaps to mount.
                    items:
                      properties:
                        name:
                          description: The ConfigMap's name.
                          type: string
                        path:
                          description: The directory to mount it at.
                          type: string
                      required:
                      - name
                      - path
                      type: object
                    type: array
                  coreLimit:
                    description: The pod's CPU limit. The default is none.
                    x-kubernetes-preserve-unknown-fields: true
                  coreRequest:
                    description: The pod's CPU request, such as 500m. The default is the operator's CPU per core, times cores.
                    x-kubernetes-preserve-unknown-fields: true
                  cores:
                    description: Spark cores, a whole number. The default is 1. For a fraction of a CPU set coreRequest.
                    nullable: true
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a whole number, at least 1; for a fraction of a CPU set coreRequest
                      rule: 'type(self) == int ? self >= 1 : self.matches(''^[1-9][0-9]*$'')'
                  deleteOnTermination:
                    description: 'Ignored, with a warning if false: finished executors are always deleted.'
                    nullable: true
                    type: boolean
                  dnsConfig:
                    description: The pod's DNS settings.
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  env:
                    description: Environment variables, as in a container.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  envFrom:
                    description: Sources of environment variables, as in a container.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  envSecretKeyRefs:
                    additionalProperties:
                      properties:
                        key:
                          description: The key within it.
                          type: string
                        name:
                          description: The Secret's name.
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    description: Environment variables by name, read from Secrets.
                    type: object
                  envVars:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: Environment variables by name, passed unchanged.
                    type: object
                  gpu:
                    description: GPUs for each pod.
                    nullable: true
                    properties:
                      name:
                        description: The extended resource, such as nvidia.com/gpu.
                        type: string
                      quantity:
                        description: The number of devices.
                        format: int64
                        minimum: 0.0
                        type: integer
                    required:
                    - name
                    - quantity
                    type: object
                  hostAliases:
                    description: Entries for the pod's hosts file.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  hostNetwork:
                    description: 'Refused if true: each pod needs its own address.'
                    nullable: true
                    type: boolean
                    x-kubernetes-validations:
                    - message: 'not supported: each pod needs its own address; expose ports with a Service'
                      rule: self == false
                  image:
                    description: The image for this role, in place of spec.image.
                    nullable: true
                    type: string
                  initContainers:
                    description: Containers that run to completion before Spark starts.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  instances:
                    description: 'Executors only: how many to run, or to start with under dynamic allocation. Can be changed while the job runs.'
                    maximum: 2147483647.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  javaOptions:
                    description: More JVM options. Set the heap with memory, not -Xmx.
                    nullable: true
                    type: string
                  kubernetesMaster:
                    description: 'Ignored: Spark does not call the Kubernetes API.'
                    nullable: true
                    type: string
                  labels:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: Labels for the pod.
                    type: object
                  lifecycle:
                    description: The Spark container's lifecycle hooks.
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  memory:
                    description: The JVM's heap, such as 512m or 2g. A bare number is MiB. The default is 1g.
                    nullable: true
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a size such as 512m, 2g, 1.5g or 2Gi
                      rule: 'type(self) == int ? self >= 0 : self.matches(''^[0-9]+([.][0-9]+)? ?([kKmMgGtT][iI]?)?[bB]?$'')'
                  memoryLimit:
                    description: 'The container''s memory limit. The default is its request: heap plus overhead.'
                    nullable: true
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a size such as 512m, 2g, 1.5g or 2Gi
                      rule: 'type(self) == int ? self >= 0 : self.matches(''^[0-9]+([.][0-9]+)? ?([kKmMgGtT][iI]?)?[bB]?$'')'
                  memoryOverhead:
                    description: Memory beyond the heap. The default is memoryOverheadFactor of the heap, and at least 384m.
                    nullable: true
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a size such as 512m, 2g, 1.5g or 2Gi
                      rule: 'type(self) == int ? self >= 0 : self.matches(''^[0-9]+([.][0-9]+)? ?([kKmMgGtT][iI]?)?[bB]?$'')'
                  nodeSelector:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: Node labels that this role requires.
                    type: object
                  podName:
                    description: 'Ignored with a warning: pods are named after the job.'
                    nullable: true
                    type: string
                  podSecurityContext:
                    description: The pod's security context. Unset fields default to the restricted Pod Security level.
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  ports:
                    description: The Spark container's ports.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  priorityClassName:
                    description: The pod's priority class.
                    nullable: true
                    type: string
                  schedulerName:
                    description: 'Ignored with a warning: the operator chooses each pod''s node.'
                    nullable: true
                    type: string
                  secrets:
                    description: Secrets to mount.
                    items:
                      properties:
                        name:
                          description: The Secret's name.
                          type: string
                        path:
                          description: The directory to mount it at.
                          type: string
                        secretType:
                          description: |-
                            `GCPServiceAccount` points GOOGLE_APPLICATION_CREDENTIALS at the key key.json.
                            `HadoopDelegationToken` points HADOOP_TOKEN_FILE_LOCATION at the key hadoop.token.
                          enum:
                          - Generic
                          - GCPServiceAccount
                          - HadoopDelegationToken
                          - null
                          nullable: true
                          type: string
                      required:
                      - name
                      - path
                      type: object
                    type: array
                  securityContext:
                    description: The Spark container's security context. Unset fields default to the restricted Pod Security level.
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  serviceAccount:
                    description: The pod's service account. Its token is mounted only if the template sets automountServiceAccountToken.
                    nullable: true
                    type: string
                  serviceAnnotations:
                    description: 'Ignored with a warning: no Service is made.'
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  serviceLabels:
                    description: 'Ignored with a warning: no Service is made.'
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  shareProcessNamespace:
                    description: Let the pod's containers see each other's processes.
                    nullable: true
                    type: boolean
                  sidecars:
                    description: Containers that run beside Spark and stop when it does.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  template:
                    description: A pod template. The other fields of the role override it.
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  terminationGracePeriodSeconds:
                    description: Seconds that the pod has to stop.
                    format: int64
                    minimum: 0.0
                    nullable: true
                    type: integer
                  tolerations:
                    description: The pod's tolerations.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  volumeMounts:
                    description: Mounts of spec.volumes in the Spark container.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
              failureRetries:
                description: 'Ignored: use restartPolicy.'
                format: int64
                nullable: true
                type: integer
              hadoopConf:
                additionalProperties:
                  x-kubernetes-preserve-unknown-fields: true
                description: Hadoop properties for both roles. The `spark.hadoop.` prefix is added.
                type: object
              hadoopConfigMap:
                description: A ConfigMap to use as HADOOP_CONF_DIR in both roles, ahead of any Hadoop files in the image or jar.
                nullable: true
                type: string
              image:
                description: The Spark image for both roles. Absent means the operator's default.
                nullable: true
                type: string
              imagePullPolicy:
                description: '`Always`, `IfNotPresent` or `Never`.'
                nullable: true
                pattern: ^(Always|IfNotPresent|Never)$
                type: string
              imagePullSecrets:
                description: 'Secrets for pulling images, each a name or `{name: ...}`.'
                items:
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              labels:
                description: Ignored. Airflow adds it.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              mainApplicationFile:
                description: |-
                  The jar, Python file or R file to run: `local:///path` in the image, or a URL that the driver can fetch.
                  `spark-internal` runs a mainClass from Spark's own jars.
                minLength: 1
                nullable: true
                type: string
              mainClass:
                description: The class to run. Absent means the jar's Main-Class.
                nullable: true
                type: string
              master:
                description: |-
                  Another master for this driver, such as `local[*]` or `yarn`. The operator then runs only the driver.
                  Absent means the operator's own Master.
                minLength: 1
                nullable: true
                type: string
              memoryOverheadFactor:
                description: Memory beyond the heap, as a fraction of it. The default is 0.1, or 0.4 for Python and R.
                x-kubernetes-preserve-unknown-fields: true
              monitoring:
                description: 'Ignored with a warning: configure metrics in sparkConf.'
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              nodeSelector:
                additionalProperties:
                  x-kubernetes-preserve-unknown-fields: true
                description: Node labels that both roles require.
                type: object
              proxyUser:
                description: The Hadoop user to impersonate.
                nullable: true
                type: string
              pythonVersion:
                description: Ignored if 3, otherwise refused.
                x-kubernetes-preserve-unknown-fields: true
              queueDeadlineSeconds:
                description: Fail the job if it has waited this long for its driver to start.
                maximum: 2147483647.0
                minimum: 1.0
                nullable: true
                type: integer
              restartPolicy:
                description: When to relaunch the driver. The default is never.
                nullable: true
                properties:
                  onFailureRetries:
                    description: How many times `OnFailure` relaunches. Absent means not at all.
                    maximum: 2147483647.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  onFailureRetryInterval:
                    description: Seconds to wait before a relaunch. Absent means the operator's exponential backoff.
                    maximum: 2147483647.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  onSubmissionFailureRetries:
                    description: 'Ignored: there is no separate submission step.'
                    format: int64
                    nullable: true
                    type: integer
                  onSubmissionFailureRetryInterval:
                    description: 'Ignored: there is no separate submission step.'
                    format: int64
                    nullable: true
                    type: integer
                  type:
                    description: '`Never`; `OnFailure`, up to onFailureRetries times; or `Always`, after a success too and without limit.'
                    enum:
                    - Never
                    - OnFailure
                    - Always
                    - null
                    nullable: true
                    type: string
                type: object
              retryInterval:
                description: 'Ignored: use restartPolicy.'
                format: int64
                nullable: true
                type: integer
              runId:
                description: Change this to run a finished job again.
                x-kubernetes-preserve-unknown-fields: true
              sparkConf:
                additionalProperties:
                  x-kubernetes-preserve-unknown-fields: true
                description: Spark properties. A field of the spec overrides the equivalent property.
                type: object
              sparkConfigMap:
                description: A ConfigMap to use as SPARK_CONF_DIR in both roles.
                nullable: true
                type: string
              sparkUIOptions:
                description: 'Ignored with a warning: no Service or Ingress is made for the UI.'
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              sparkVersion:
                description: 'Ignored: the image determines the version.'
                x-kubernetes-preserve-unknown-fields: true
              supervise:
                description: Relaunch the driver whenever it fails, without limit. For a bounded number of retries use restartPolicy.
                nullable: true
                type: boolean
              suspend:
                description: Stop the job's pods and keep it from starting, until this is false again.
                nullable: true
                type: boolean
              timeToLiveSeconds:
                description: Delete this object this long after the job ends. Absent means keep it.
                maximum: 2147483647.0
                minimum: 0.0
                nullable: true
                type: integer
              totalExecutorCores:
                description: The maximum total cores of all executors (spark.cores.max). Can be changed while the job runs.
                maximum: 2147483647.0
                minimum: 1.0
                nullable: true
                type: integer
              type:
                description: The language, which selects the default memory overhead. Absent means the one the main file's name implies.
                enum:
                - Java
                - Scala
                - Python
                - R
                - null
                nullable: true
                type: string
              volumes:
                description: Pod volumes. Each role gets those that it mounts. One named `spark-local-dir-*` is scratch space.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
            type: object
            x-kubernetes-validations:
            - fieldPath: .mainApplicationFile
              message: 'mainApplicationFile is required: the jar, Python file or R file to run'
              rule: has(self.mainApplicationFile)
            - fieldPath: .supervise
              message: supervise relaunches without limit, so remove it or restartPolicy.type
              rule: '!has(self.supervise) || !self.supervise || !has(self.restartPolicy) || !has(self.restartPolicy.type) || self.restartPolicy.type == ''Always'''
          status:
            default:
              observedGeneration: -1
            description: The observed state of the driver.
            nullable: true
            properties:
              attempts:
                description: The number of times that the driver has been launched in this run.
                minimum: 0.0
                nullable: true
                type: integer
              conditions:
                description: Ready, Reconciling and Stalled, as kstatus reads them, and Finished once the run has any outcome.
                items:
                  description: Condition contains details for one aspect of the current state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition transitioned from one status to another. This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation that the condition was set based upon. For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating the reason for the condition's last transition. Producers of specific condition types may define expected values and meanings for this field, and whether the values are considered a guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              driverId:
                description: The driver's ID, which stays the same across relaunches.
                type: string
              lastAttempts:
                description: How the last few attempts ended, oldest first.
                items:
                  properties:
                    exitCode:
                      description: The driver's exit code, if it exited.
                      format: int32
                      nullable: true
                      type: integer
                    message:
                      description: How it ended.
                      type: string
                    node:
                      description: The node that it ran on.
                      type: string
                    number:
                      description: The number in the name of its pod.
                      minimum: 0.0
                      type: integer
                    reason:
                      description: The machine-readable reason why it ended.
                      enum:
                      - Completed
                      - DriverFailed
                      - OutOfMemory
                      - PodDeleted
                      - Evicted
                      - NodeLost
                      - DriverLost
                      - StartFailed
                      - MasterUnreachable
                      - ExecutorsFailed
                      - Killed
                      - DeadlineExceeded
                      - Invalid
                      - Restarted
                      - Suspended
                      - Withdrawn
                      type: string
                    time:
                      description: When it ended.
                      format: date-time
                      type: string
                  required:
                  - message
                  - node
                  - number
                  - reason
                  - time
                  type: object
                type: array
              message:
                description: Why the job is pending or how it ended, followed by a hint if there is one.
                type: string
              messageParts:
                description: The parts of `message`, for clients that show them separately. Absent if it has neither a prefix nor a hint.
                nullable: true
                properties:
                  hint:
                    description: What the user can do.
                    nullable: true
                    type: string
                  prefix:
                    description: 'What is pending: `Queued` or `WaitingForExecutors`.'
                    nullable: true
                    type: string
                  text:
                    description: The message without its prefix and its hint.
                    type: string
                required:
                - text
                type: object
              nodeName:
                description: The node that the driver was placed on.
                nullable: true
                type: string
              observedGeneration:
                default: 0
                description: The generation of the spec that this status describes. It is -1 until the operator has seen the object.
                format: int64
                type: integer
              podName:
                description: The name of the driver's pod.
                nullable: true
                type: string
              reason:
                description: The machine-readable reason why the driver ended.
                enum:
                - Completed
                - DriverFailed
                - OutOfMemory
                - PodDeleted
                - Evicted
                - NodeLost
                - DriverLost
                - StartFailed
                - MasterUnreachable
                - ExecutorsFailed
                - Killed
                - DeadlineExceeded
                - Invalid
                - Restarted
                - Suspended
                - Withdrawn
                - null
                nullable: true
                type: string
              record:
                description: The operator's checkpoint of the job. Do not edit it.
                nullable: true
                properties:
                  application:
                    description: The registered SparkContext.
                    nullable: true
                    properties:
                      address:
                        description: The driver's RPC address.
                        type: string
                      firstExecutor:
                        description: Lower executor IDs belong to earlier SparkContexts.
                        minimum: 0.0
                        type: integer
                      maxCores:
                        minimum: 0.0
                        nullable: true
                        type: integer
                      profiles:
                        description: The resource profiles, in ascending order of ID.
                        items:
                          properties:
                            container:
                              description: The requests of the Spark container alone.
                              properties:
                                cores:
                                  description: Spark cores.
                                  format: int64
                                  type: integer
                                cpuMillis:
                                  description: Kubernetes CPU requests, in thousandths.
                                  format: int64
                                  type: integer
                                extended:
                                  additionalProperties:
                                    format: int64
                                    type: integer
                                  description: Other resources of a node, such as GPUs.
                                  type: object
                                memoryMb:
                                  description: Memory in MiB, overhead included.
                                  format: int64
                                  type: integer
                                pods:
                                  description: Pods.
                                  format: int64
                                  type: integer
                              required:
                              - cores
                              - cpuMillis
                              - memoryMb
                              - pods
                              type: object
                            heapMb:
                              minimum: 0.0
                              type: integer
                            id:
                              minimum: 0.0
                              type: integer
                            shape:
                              description: The requests of an executor pod, including its sidecars.
                              properties:
                                elasticCpuMillis:
                                  description: 'Set for an elastic executor, which takes every core it is granted: the CPU request of each further core.'
                                  format: int64
                                  nullable: true
                                  type: integer
                                pod:
                                  description: The smallest such executor.
                                  properties:
                                    cores:
                                      description: Spark cores.
                                      format: int64
                                      type: integer
                                    cpuMillis:
                                      description: Kubernetes CPU requests, in thousandths.
                                      format: int64
                                      type: integer
                                    extended:
                                      additionalProperties:
                                        format: int64
                                        type: integer
                                      description: Other resources of a node, such as GPUs.
                                      type: object
                                    memoryMb:
                                      description: Memory in MiB, overhead included.
                                      format: int64
                                      type: integer
                                    pods:
                                      description: Pods.
                                      format: int64
                                      type: integer
                                  required:
                                  - cores
                                  - cpuMillis
                                  - memoryMb
                                  - pods
                                  type: object
                              required:
                              - pod
                              type: object
                            target:
                              description: The number of executors that the driver requested. Absent means no limit.
                              minimum: 0.0
                              nullable: true
                              type: integer
                          required:
                          - container
                          - heapMb
                          - id
                          - shape
                          type: object
                        type: array
                      ticket:
                        description: The sequence number that determines the application ID.
                        format: int64
                        type: integer
                    required:
                    - address
                    - firstExecutor
                    - profiles
                    - ticket
                    type: object
                  attempt:
                    description: The current attempt, whose driver may be running.
                    nullable: true
                    properties:
                      ending:
                        description: Set once the attempt is terminating. Its process may still be running.
                        nullable: true
                        properties:
                          at:
                            format: int64
                            type: integer
                          diagnosis:
                            description: The class of the underlying error, which selects the hint. The first release did not write it.
                            nullable: true
                            type: string
                          exitCode:
                            format: int32
                            nullable: true
                            type: integer
                          message:
                            type: string
                          reason:
                            enum:
                            - Completed
                            - DriverFailed
                            - OutOfMemory
                            - PodDeleted
                            - Evicted
                            - NodeLost
                            - DriverLost
                            - StartFailed
                            - MasterUnreachable
                            - ExecutorsFailed
                            - Killed
                            - DeadlineExceeded
                            - Invalid
                            - Restarted
                            - Suspended
                            - Withdrawn
                            type: string
                        required:
                        - at
                        - message
                        - reason
                        type: object
                      node:
                        type: string
                      podUid:
                        description: The UID of the only pod that may start this attempt's JVM. While absent, no JVM has started.
                        nullable: true
                        type: string
                      startedAt:
                        format: int64
                        nullable: true
                        type: integer
                      watched:
                        description: Whether the driver stops itself when it cannot reach the Master.
                        type: boolean
                    required:
                    - node
                    - watched
                    type: object
                  companionKill:
                    description: 'While `kill` is set: the last value of the companion''s kill annotation that was handled, or the empty string.'
                    nullable: true
                    type: string
                  earlierAttempts:
                    description: The number of attempts that belong to earlier runs.
                    minimum: 0.0
                    type: integer
                  executorIds:
                    description: The exclusive upper bound of the executor IDs in use.
                    minimum: 0.0
                    type: integer
                  failedExecutor:
                    description: The ID of the failed executor whose pod is retained for its log.
                    minimum: 0.0
                    nullable: true
                    type: integer
                  failures:
                    description: The number of failed attempts in this run.
                    minimum: 0.0
                    type: integer
                  kill:
                    description: The last value of the kill annotation that was handled.
                    type: string
                  lastApplication:
                    description: The sequence number of the run's latest SparkContext.
                    format: int64
                    nullable: true
                    type: integer
                  lastAttempts:
                    description: The most recent finished attempts, oldest first.
                    items:
                      properties:
                        ending:
                          properties:
                            at:
                              format: int64
                              type: integer
                            diagnosis:
                              description: The class of the underlying error, which selects the hint. The first release did not write it.
                              nullable: true
                              type: string
                            exitCode:
                              format: int32
                              nullable: true
                              type: integer
                            message:
                              type: string
                            reason:
                              enum:
                              - Completed
                              - DriverFailed
                              - OutOfMemory
                              - PodDeleted
                              - Evicted
                              - NodeLost
                              - DriverLost
                              - StartFailed
                              - MasterUnreachable
                              - ExecutorsFailed
                              - Killed
                              - DeadlineExceeded
                              - Invalid
                              - Restarted
                              - Suspended
                              - Withdrawn
                              type: string
                          required:
                          - at
                          - message
                          - reason
                          type: object
                        node:
                          type: string
                        number:
                          minimum: 0.0
                          type: integer
                        serial:
                          minimum: 0.0
                          type: integer
                      required:
                      - ending
                      - node
                      - number
                      - serial
                      type: object
                    type: array
                  launch:
                    description: The hash of the spec that the run started with.
                    type: string
                  notBefore:
                    description: When the next attempt may join the queue.
                    format: int64
                    type: integer
                  outcome:
                    description: How the run ended.
                    nullable: true
                    properties:
                      at:
                        format: int64
                        type: integer
                      diagnosis:
                        description: The class of the underlying error, which selects the hint. The first release did not write it.
                        nullable: true
                        type: string
                      exitCode:
                        format: int32
                        nullable: true
                        type: integer
                      message:
                        type: string
                      reason:
                        enum:
                        - Completed
                        - DriverFailed
                        - OutOfMemory
                        - PodDeleted
                        - Evicted
                        - NodeLost
                        - DriverLost
                        - StartFailed
                        - MasterUnreachable
                        - ExecutorsFailed
                        - Killed
                        - DeadlineExceeded
                        - Invalid
                        - Restarted
                        - Suspended
                        - Withdrawn
                        type: string
                    required:
                    - at
                    - message
                    - reason
                    type: object
                  pastAttempts:
                    description: The number of finished attempts in all runs.
                    minimum: 0.0
                    type: integer
                  resizedLimits:
                    description: The executor limits after the run's last resize.
                    nullable: true
                    properties:
                      instances:
                        minimum: 0.0
                        nullable: true
                        type: integer
                      totalCores:
                        minimum: 0.0
                        nullable: true
                        type: integer
                    type: object
                  runId:
                    description: The `spec.runId` that the run started with.
                    type: string
                  serial:
                    description: The number of driver pods requested so far, including those of requeued attempts.
                    minimum: 0.0
                    type: integer
                  startedAt:
                    description: When the run's first driver started.
                    format: int64
                    nullable: true
                    type: integer
                  streak:
                    description: The number of consecutive short attempts, which determines the backoff.
                    minimum: 0.0
                    type: integer
                  suspended:
                    description: Whether `spec.suspend` has taken effect.
                    type: boolean
                  ticket:
                    description: The run's sequence number, which determines its queue order and its driver ID.
                    format: int64
                    type: integer
                  version:
                    description: The version of this format. Absent means 1.
                    minimum: 0.0
                    nullable: true
                    type: integer
                  warnings:
                    additionalProperties:
                      type: string
                    description: The warnings that arose during the run, by kind.
                    type: object
                  writer:
                    description: The epoch of the leader that wrote this record.
                    format: int64
                    type: integer
                required:
                - earlierAttempts
                - executorIds
                - failures
                - launch
                - notBefore
                - pastAttempts
                - serial
                - streak
                - ticket
                - writer
                type: object
              startTime:
                description: When the run's first driver started.
                format: date-time
                nullable: true
                type: string
              state:
                description: 'Spark''s driver state. Unlike in Spark, RELAUNCHING is not final: the same driver runs again.'
                enum:
                - SUBMITTED
                - RUNNING
                - RELAUNCHING
                - FINISHED
                - FAILED
                - KILLED
                - ERROR
                - null
                nullable: true
                type: string
              terminationTime:
                description: When the run ended.
                format: date-time
                nullable: true
                type: string
              warnings:
                description: Parts of the spec that have no effect here, and problems that did not end the run.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        title: SparkDriver
        type: object
        x-kubernetes-validations:
        - message: metadata.name must have at most 63 characters, because it becomes a label
          rule: self.metadata.name.size() <= 63
    served: true
    storage: true
    subresources:
      status: {}
