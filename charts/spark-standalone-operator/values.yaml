# The operator's image. None is published: build and push one with `make image IMAGE=...`.
image:
  repository: localhost/spark-standalone-operator
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # The node architectures that the image runs on. `make image` builds for one. Empty means any.
  # Jobs run only on these, because the image contains the launcher, which is the first process of job pods.
  architectures: [amd64]
# Names of Secrets in the operator's namespace for pulling its image: in replicas, Workers and placeholder pods.
imagePullSecrets: []

# One replica is the leader; the others are standbys.
replicas: 2
leaderElection:
  # A standby takes over once the Lease has not changed for this long.
  leaseDurationSeconds: 8
  # The leader stops acting after this long without a renewal.
  renewDeadlineSeconds: 6
  # Create a FlowSchema that assigns Lease requests to the API server's leader-election priority level.
  flowSchema: true
# error, warn, info, debug or trace.
logLevel: info

# The namespaces in which jobs may run. Each must exist. "*" means all.
jobNamespaces: [default]

# Defaults for the settings that a job omits. A change does not affect jobs that have started.
jobDefaults:
  # Workers run this image too, which keeps it on their nodes.
  image: apache/spark:4.3.0
  # Images for jobs from Spark clients (spark-submit, notebooks, REST), by quoted Spark version:
  # {"3.5": apache/spark:3.5.10}. Other versions get `image`.
  images: {}
  # Other images that a Spark client may request. A trailing * matches any suffix: [registry.example.com/team/*].
  allowedImages: []
  imagePullPolicy: ""
  # Names of pull Secrets. They must exist in each job namespace, and in the operator's namespace for the Workers.
  imagePullSecrets: []
  # Empty means the namespace's default service account.
  serviceAccount: ""
  # The CPU that a pod requests for each Spark core.
  coreRequest: "1"
  # Spark properties.
  sparkConf: {}
  # Leave runAsUser unset on drivers and executors, for platforms such as OpenShift that assign one.
  platformAssignsUser: false
  # Where jobs write their event logs, such as s3a://logs/spark/. Empty leaves event logs disabled.
  eventLogDir: ""
  # The maximum executor cores of one job from a Spark client. Null means no limit.
  clientMaxCores: null

# Overrides of jobDefaults, by namespace: {team-a: {serviceAccount: spark}}. Maps merge by key.
namespaceDefaults: {}

# Additional Spark builds that may connect, as `spark-standalone spark-version` prints them.
sparkVersions: []

# Callers that have no Kubernetes identity. Each may run and kill any job in its namespace.
access:
  # The IP allowlist: [{cidr: 10.1.0.0/16, namespace: team-a}]
  addressRanges: []
  # spark.authenticate secrets, each in a Secret in the operator's namespace: [{name: x, key: secret, namespace: team-a}]
  secrets: []

ui:
  # Serve the web UI on the Service's port 8080, without authentication. Otherwise only `kubectl port-forward` reaches it.
  expose: false

# Pods with the requests of pending drivers and executors, which make a node autoscaler add nodes.
placeholders:
  enabled: false
  max: 20
  # Empty means the class spark-placeholder, which the chart then creates.
  priorityClassName: ""

networkPolicy:
  # Create a NetworkPolicy for the operator's pods, which restricts the relay port 7078 to the replicas.
  enabled: true
  # NetworkPolicy peers. If set, only these, job pods, client pods and access.addressRanges reach ports 7077 and 6066.
  masterFrom: []
  # If set, only these peers reach an exposed web UI.
  uiFrom: []
  # The namespaces in which to create a NetworkPolicy for drivers and executors.
  jobNamespaces: []
  # Additional peers that reach every port of those pods, such as drivers and executors that run elsewhere.
  jobsFrom: []
  # The ports of those pods that stay open to anyone, for Services and scrapers. Spark's random ports are above 32767.
  jobsOpenPorts:
    # 15008 is excluded: it is Istio's ambient tunnel, through which a peer reaches every port.
    - {port: 1, endPort: 15007}
    - {port: 15009, endPort: 32767}
    # The Spark UI, Thrift and Spark Connect are listed individually, for CNI plugins that ignore endPort.
    - {port: 4040}
    - {port: 10000}
    - {port: 15002}

rbac:
  # Add spark-viewer to Kubernetes' view role, and spark-submitter to edit and admin.
  aggregate: true

# Needs the Prometheus operator's CRDs.
podMonitor:
  enabled: false
  # The labels by which your Prometheus selects PodMonitors.
  labels: {}
  interval: 30s

scheduling:
  # Spread a job's executors over the Workers (true), or pack them on as few as possible (false).
  spreadOutApps: true
  # The same for drivers.
  spreadOutDrivers: true
  # The order in which Workers get executors:
  # CORES_FREE_DESC, CORES_FREE_ASC, MEMORY_FREE_DESC, MEMORY_FREE_ASC or WORKER_ID.
  workerSelectionPolicy: CORES_FREE_DESC
  # The core limit of a job that sets neither spark.cores.max nor an executor count. Null means no limit.
  defaultCores: null
  # How many drivers may run at once. Null means no limit.
  maxDrivers: null
  # An attempt fails after this many consecutive executor failures, if it has no healthy executor. -1 means no limit.
  maxExecutorRetries: 10
  # How long a node may be unreachable before its drivers and executors count as lost. At least 10.
  workerTimeoutSeconds: 60
  # How long newer jobs may start ahead of a queued job before capacity is reserved for it.
  overtakeSeconds: 60
  # How long the first executor's capacity and prestarted pod are kept for a driver that has requested no executor.
  holdSeconds: 120
  # How long a driver or executor pod may take to start before it counts as failed.
  startDeadlineSeconds: 600
  # While a supervised driver's pod on a lost node still exists, relaunch the driver only on proof that it has stopped,
  # never after a timeout.
  strictFencing: false
  # How many finished jobs labelled sparkstandalone.io/retention=bounded are kept. Jobs from Spark clients have that label.
  retainedJobs: 200

# The operator's pods.
resources:
  requests: {cpu: 50m, memory: 64Mi}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
podAnnotations: {}
priorityClassName: ""
# Here and in worker.nodeSelector, kubernetes.io/os is linux unless it is set.
nodeSelector: {}
tolerations: []

# A Worker is a pod that makes its node available to Spark, and serves the launcher and the CDS archives to that
# node's job pods. Drivers and executors are separate pods, and run only on nodes that have a Worker.
worker:
  # A DaemonSet puts a Worker on every matching node, and a Deployment on `replicas` of them.
  kind: DaemonSet
  replicas: 2
  # The Spark cores and the memory (such as 64Gi) that jobs may use on each node. Null means the node's allocatable.
  cores: null
  memory: null
  # For the container `worker`, which only sleeps, and for the container `server` if archives are disabled.
  # Drivers and executors have their own requests.
  resources:
    requests: {cpu: 1m, memory: 8Mi}
    limits: {memory: 64Mi}
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 185
    seccompProfile: {type: RuntimeDefault}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # The node architectures that jobDefaults.image runs on. Empty means any.
  architectures: [amd64, arm64]
  # Workers also tolerate NoSchedule taints with these keys. A job's pod tolerates one if it requests that resource.
  toleratedResources: [nvidia.com/gpu, amd.com/gpu]

# Class-data sharing (CDS) archives, which shorten the start of drivers and executors. Each Worker builds and serves them.
archives:
  enabled: true
  # Images to build them for, in addition to jobDefaults.image. An image that is built FROM that one, and changes
  # neither Spark's jars nor Java, needs no entry.
  images: []
  # For the init containers that build them, and for the container `server`. A build needs about 1.5Gi for a minute,
  # and starts only if the node has 2Gi available.
  resources:
    requests: {cpu: 1m, memory: 8Mi}
    limits: {memory: 2Gi}

crds:
  # Install and upgrade the CRDs with the chart. Uninstalling the chart keeps the CRDs, and therefore all jobs.
  install: true
