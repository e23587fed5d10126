# The chart's values on the local cluster. `make up` adds image.tag.
image:
  repository: localhost/spark-standalone-operator
  # The nodes have the architecture of the machine that builds the image.
  architectures: []
jobNamespaces: ["*"]
jobDefaults:
  image: localhost/spark:4.3.0
  images:
    "3.5": localhost/spark:3.5.10
    # The suite `versions` builds these.
    "4.0": localhost/spark:4.0.5
    "4.1": localhost/spark:4.1.4
    "4.2": localhost/spark:4.2.1
  # A node has two CPUs, so a Spark core asks for only a little of one.
  coreRequest: 50m
worker:
  cores: 10
  memory: 8Gi
# The suite `clients` makes these two namespaces and the Secret.
namespaceDefaults:
  e2e-assigned:
    allowedImages: ["localhost/spark:4.*"]
    clientMaxCores: 2
access:
  addressRanges: [{cidr: 172.30.0.1/32, namespace: e2e-outside}]
  secrets: [{namespace: e2e-assigned, name: e2e-assigned, key: secret}]
