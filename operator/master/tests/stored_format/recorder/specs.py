"""The specs whose hashes are recorded: each field alone, all fields together, and alternative spellings of values."""

from collections.abc import Iterator
from typing import Any

type Json = dict[str, Any]

BASE_SPEC: Json = {"mainApplicationFile": "local:///opt/job.jar"}
CONTAINER: Json = {"image": "example/helper:1", "command": ["sleep", "1"], "resources": {"limits": {"cpu": 0.5}}}
NODE_TERM: Json = {"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a", "b"]}]}

JOB_FIELDS: Json = {
    "mainApplicationFile": "s3a://bucket/jobs/main.jar",
    "mainClass": "example.Main",
    "arguments": ["--date", 20240229, "0.5", True, "", 'a "b" \\ \n é 😀'],
    "type": "Scala",
    "image": "example/spark:4.3.0",
    "imagePullPolicy": "Always",
    "imagePullSecrets": ["registry", {"name": "mirror"}],
    "proxyUser": "analyst",
    "sparkConf": {"spark.sql.shuffle.partitions": 64, "spark.ui.enabled": False, "spark.memory.fraction": 0.7},
    "hadoopConf": {"fs.s3a.endpoint": "http://storage:9000", "fs.s3a.attempts.maximum": 3},
    "sparkConfigMap": "spark-conf",
    "hadoopConfigMap": "hadoop-conf",
    "deps": {
        "jars": ["local:///opt/a.jar", "https://example.com/b.jar"],
        "files": ["local:///opt/data.txt"],
        "pyFiles": ["local:///opt/library.zip"],
        "archives": ["local:///opt/environment.tar.gz#environment"],
        "packages": ["example:library:1"],
        "excludePackages": ["example:excluded"],
        "repositories": ["https://example.com/maven"],
    },
    "volumes": [{"name": "data", "emptyDir": {"sizeLimit": "1Gi"}}],
    "nodeSelector": {"pool": "batch", "spot": True},
    "memoryOverheadFactor": "0.25",
    "totalExecutorCores": 8,
    "dynamicAllocation": {
        "enabled": True,
        "initialExecutors": 2,
        "minExecutors": 1,
        "maxExecutors": 4,
        "shuffleTrackingEnabled": True,
        "shuffleTrackingTimeout": 60000,
    },
    "supervise": False,
    "restartPolicy": {
        "type": "OnFailure",
        "onFailureRetries": 3,
        "onFailureRetryInterval": 10,
        "onSubmissionFailureRetries": 5,
        "onSubmissionFailureRetryInterval": 20,
    },
    "runId": 7,
    "suspend": False,
    "queueDeadlineSeconds": 3600,
    "activeDeadlineSeconds": 7200,
    "timeToLiveSeconds": 86400,
    "sparkVersion": "4.3.0",
    "pythonVersion": "3",
    "failureRetries": 2,
    "retryInterval": 5,
    "labels": {"dag": "daily"},
    "sparkUIOptions": {"servicePort": 4040},
    "driverIngressOptions": [],
    "driverPodDisruptionBudget": False,
}

ROLE_FIELDS: Json = {
    "cores": 2,
    "coreRequest": "500m",
    "coreLimit": 2,
    "memory": "2g",
    "memoryOverhead": 512,
    "memoryLimit": "4g",
    "gpu": {"name": "nvidia.com/gpu", "quantity": 1},
    "image": "example/role:4.3.0",
    "javaOptions": '-XX:+UseG1GC -Dgreeting="two words"',
    "template": {"metadata": {"labels": {"from": "template"}}, "spec": {"automountServiceAccountToken": True}},
    "serviceAccount": "runner",
    "labels": {"team": "data", "shard": 3},
    "annotations": {"prometheus.io/scrape": True},
    "env": [
        {"name": "MODE", "value": "batch"},
        {"name": "IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}},
    ],
    "envFrom": [{"configMapRef": {"name": "settings"}}],
    "envVars": {"RETRIES": 3},
    "envSecretKeyRefs": {"PASSWORD": {"name": "credentials", "key": "password"}},
    "secrets": [
        {"name": "plain", "path": "/plain"},
        {"name": "generic", "path": "/generic", "secretType": "Generic"},
        {"name": "gcp", "path": "/gcp", "secretType": "GCPServiceAccount"},
        {"name": "hadoop", "path": "/hadoop", "secretType": "HadoopDelegationToken"},
    ],
    "configMaps": [{"name": "settings", "path": "/settings"}],
    "volumeMounts": [{"name": "data", "mountPath": "/data"}],
    "nodeSelector": {"disk": "ssd"},
    "affinity": {
        "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [NODE_TERM]}}
    },
    "tolerations": [{"key": "dedicated", "operator": "Exists"}],
    "securityContext": {"runAsGroup": 4000},
    "podSecurityContext": {"fsGroup": 5000},
    "initContainers": [{"name": "prepare", **CONTAINER}],
    "sidecars": [{"name": "proxy", **CONTAINER}],
    "priorityClassName": "batch",
    "terminationGracePeriodSeconds": 45,
    "lifecycle": {"preStop": {"exec": {"command": ["sleep", "5"]}}},
    "ports": [{"name": "metrics", "containerPort": 8090}],
    "hostAliases": [{"ip": "192.0.2.1", "hostnames": ["warehouse"]}],
    "dnsConfig": {"options": [{"name": "ndots", "value": "2"}]},
    "shareProcessNamespace": True,
    "kubernetesMaster": "https://kubernetes.default.svc",
    "serviceLabels": {"team": "data"},
    "serviceAnnotations": {"owner": "data"},
    "deleteOnTermination": True,
    "hostNetwork": False,
}

VARIANTS: dict[str, Json] = {
    "base": {},
    "mode": {"mode": "cluster"},
    "executor.instances": {"executor": {"instances": 3}},
    "executor.instances=0": {"executor": {"instances": 0}},
    "supervise=true": {"supervise": True},
    "suspend=true": {"suspend": True},
    "restartPolicy.type=Always": {"restartPolicy": {"type": "Always"}},
    "restartPolicy.type=Never": {"restartPolicy": {"type": "Never"}},
    "type=Java": {"type": "Java"},
    "type=Python": {"type": "Python", "mainApplicationFile": "local:///opt/job.py"},
    "type=R": {"type": "R", "mainApplicationFile": "local:///opt/job.R"},
    "URL with credentials": {"mainApplicationFile": "https://user:p%40ss@example.com/job.jar?signature=1"},
    "resizing properties": {"sparkConf": {"spark.executor.instances": 2, "spark.cores.max": "4"}},
    "Kubernetes properties": {"sparkConf": {"spark.kubernetes.driver.label.team": "data"}},
    "numbers as strings": {"driver": {"cores": "2", "coreLimit": "2", "memoryOverhead": "512"}},
    "numbers": {"driver": {"cores": 2, "coreLimit": 2, "memoryOverhead": 512}},
    "fractions": {"memoryOverheadFactor": 0.25, "executor": {"coreRequest": 0.2, "memory": "1.5g"}},
    "empty objects": {"deps": {}, "dynamicAllocation": {}, "restartPolicy": {}, "driver": {}, "executor": {}},
    "empty collections": {"arguments": [], "sparkConf": {}, "volumes": [], "driver": {"env": [], "labels": {}}},
}

# The CRDs reject every value of these fields, so no stored spec has them.
REJECTED_FIELDS = {"batchScheduler", "batchSchedulerOptions", "monitoring", "driver.instances"} | {
    f"{role}.{field}" for role in ("driver", "executor") for field in ("podName", "schedulerName")
}


def generate_specs() -> Iterator[tuple[str, str, Json]]:
    """Yields the description, kind and spec of each case."""
    cases = VARIANTS | {field: {field: value} for field, value in JOB_FIELDS.items()}
    for parent in ("deps", "dynamicAllocation", "restartPolicy"):
        cases |= {f"{parent}.{field}": {parent: {field: value}} for field, value in JOB_FIELDS[parent].items()}
    for role in ("driver", "executor"):
        cases |= {f"{role}.{field}": {role: {field: value}} for field, value in ROLE_FIELDS.items()}
        cases[f"{role}.volumeMounts"]["volumes"] = JOB_FIELDS["volumes"]
    cases["all fields"] = JOB_FIELDS | {"driver": ROLE_FIELDS, "executor": ROLE_FIELDS | {"instances": 2}}
    for description, fields in cases.items():
        yield description, "SparkApplication", BASE_SPEC | fields
    yield "base", "SparkDriver", BASE_SPEC
    yield "all fields", "SparkDriver", cases["all fields"]
    for master in ("local[2]", "yarn", "spark://elsewhere:7077"):
        yield f"master={master}", "SparkDriver", BASE_SPEC | {"master": master, "hadoopConfigMap": "hadoop-conf"}
