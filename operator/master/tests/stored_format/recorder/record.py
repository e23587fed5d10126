"""Records what the installed operator stores, as golden files. Usage: record.py OUTPUT_DIRECTORY

Run it with `e2e/cluster exec`, against a released version. The files of a released format never change.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

from cluster import (
    JOB_KINDS,
    Json,
    build_job,
    create_namespace,
    create_objects,
    get_field,
    list_objects,
    run_kubectl,
    wait_for_value,
)
from specs import REJECTED_FIELDS, generate_specs

STEPS_PROGRAM = Path(__file__).resolve().parents[5] / "e2e/jobs/steps.py"
MASTER_HOST = "spark-master.spark-system.svc"
SPARK_IMAGE = "localhost/spark:4.3.0"
VOLUMES = [{"name": "jobs", "configMap": {"name": "jobs"}}, {"name": "gates", "emptyDir": {}}]
MOUNTS = [{"name": "jobs", "mountPath": "/jobs"}, {"name": "gates", "mountPath": "/gates"}]
UNSCHEDULABLE = {"nodeSelector": {"pool": "none"}}
SUBMISSION = {
    "action": "CreateSubmissionRequest",
    "clientSparkVersion": "4.3.0",
    "appResource": "local:///opt/job.jar",
    "mainClass": "example.Main",
    "appArgs": ["--password", "example-argument"],
    "sparkProperties": {
        "spark.app.name": "submitted",
        "spark.driver.cores": "1000",
        "spark.db.password": "example=é\\",
        "spark.api.token": " padded ",
    },
    "environmentVariables": {"DB_PASSWORD": "example-variable"},
}


def build_steps_job(name: str, steps: list[str], fields: Json, kind: str = "SparkApplication") -> Json:
    role = {"memory": "512m", "javaOptions": "-XX:TieredStopAtLevel=1", "volumeMounts": MOUNTS}
    spec = {"mainApplicationFile": "local:///jobs/steps.py", "arguments": steps, "volumes": VOLUMES}
    return build_job(name, spec | {"driver": role, "executor": role} | fields, kind)


def reduce_object(item: Json) -> Json:
    """Removes what is no part of the format: from a pod, all of its spec but the node and the resources."""
    if item["kind"] == "Pod":
        containers = [
            {key: container[key] for key in ("name", "resources")} for container in item["spec"]["containers"]
        ]
        item["spec"] = {"nodeName": item["spec"].get("nodeName"), "containers": containers}
        item["status"] = {key: value for key, value in item["status"].items() if key in ("phase", "podIP")}
    return item


def find_job(name: str) -> Json:
    """Returns the job's object, companion, Secrets and pods. `name` may be the prefix of a generated name."""
    objects = list_objects(f"{JOB_KINDS},secrets,pods")
    objects = [reduce_object(item) for item in objects if item["metadata"]["name"].startswith(name)]
    jobs = [item for item in objects if item["kind"].startswith("Spark")]
    companions = [
        job
        for job in jobs
        if get_field(job, "metadata.labels") and "sparkstandalone.io/job-uid" in job["metadata"]["labels"]
    ]
    return {
        "job": next((job for job in jobs if job not in companions), None),
        "companion": next(iter(companions), None),
        "secrets": [item for item in objects if item["kind"] == "Secret"],
        "pods": [item for item in objects if item["kind"] == "Pod"],
    }


def has_record_field(path: str) -> Callable[[Json], bool]:
    return lambda snapshot: bool(get_field(snapshot, f"job.status.record.{path}"))


def has_executor(is_assigned: bool) -> Callable[[Json], bool]:
    def matches(pod: Json) -> bool:
        is_running_executor = "spark-exec-id" in pod["metadata"]["labels"] and pod["status"]["phase"] == "Running"
        return is_running_executor and ("sparkstandalone.io/app-id" in pod["metadata"]["annotations"]) == is_assigned

    return lambda snapshot: any(map(matches, snapshot["pods"]))


def open_gate(pod: str, gate: str, exit_code: int = 0) -> None:
    """The delay lets `kubectl exec` return before the container exits."""
    script = f"echo {exit_code} >/gates/.{gate}; (sleep 0.5; mv /gates/.{gate} /gates/{gate}) >/dev/null 2>&1 &"
    run_kubectl("exec", pod, "--", "sh", "-c", script)


def start_client_pod() -> None:
    run_kubectl("create", "rolebinding", "submitter", "--clusterrole=spark-submitter", "--group=system:serviceaccounts")
    options = "--name notebook --total-executor-cores 1 --executor-memory 512m --conf spark.ui.enabled=false"
    command = (
        f"/opt/spark/bin/spark-submit --master spark://{MASTER_HOST}:7077 {options} /jobs/steps.py context wait=end"
    )
    container = {
        "name": "main",
        "image": SPARK_IMAGE,
        "command": ["sh", "-c", f"{command}; sleep 600"],
        "volumeMounts": MOUNTS,
    }
    metadata = {"name": "client", "labels": {"sparkstandalone.io/client": "true"}}
    spec = {"containers": [container], "volumes": VOLUMES, "terminationGracePeriodSeconds": 1}
    create_objects({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})


def record_jobs(output_directory: Path) -> None:
    def record_state(state: str, name: str, *conditions: Callable[[Json], bool]) -> None:
        def probe() -> Json | None:
            snapshot = find_job(name)
            return snapshot if all(condition(snapshot) for condition in conditions) else None

        text = json.dumps(wait_for_value(state, probe), indent=1, ensure_ascii=False)
        (output_directory / f"{state}.json").write_text(text + "\n")

    run_kubectl("create", "configmap", "jobs", f"--from-file={STEPS_PROGRAM}")
    start_client_pod()
    retry = {"type": "OnFailure", "onFailureRetries": 2, "onFailureRetryInterval": 3600}
    missing_volume = [{"name": "jobs", "configMap": {"name": "missing"}}, VOLUMES[1]]
    create_objects(
        build_steps_job("supervised", ["wait=start", "context", "wait=end"], {"supervise": True}),
        build_steps_job("retried", ["wait=end"], {"restartPolicy": retry, "master": "local[1]"}, "SparkDriver"),
        build_steps_job("failed", ["wait=end"], {"master": "local[1]", "runId": "first"}, "SparkDriver"),
        build_steps_job("starting", [], {"volumes": missing_volume}),
        build_steps_job("queued", [], UNSCHEDULABLE),
        build_steps_job("suspended", [], {"suspend": True}),
        build_steps_job("expired", [], UNSCHEDULABLE | {"queueDeadlineSeconds": 1}),
        build_steps_job("invalid", [], {"sparkConf": {"spark.shuffle.service.enabled": True}}),
    )
    record_state("queued", "queued", has_record_field("launch"))
    record_state("suspended", "suspended", has_record_field("suspended"))
    record_state("starting", "starting", has_record_field("attempt"), lambda snapshot: snapshot["pods"])
    record_state("deadline-exceeded", "expired", has_record_field("outcome"))
    record_state("invalid", "invalid", has_record_field("outcome"))
    run_kubectl("annotate", "ssapp/queued", "sparkstandalone.io/kill=now")
    record_state("killed", "queued", has_record_field("outcome"))

    record_state("prestarted-executor", "supervised", has_record_field("attempt.podUid"), has_executor(False))
    run_kubectl("delete", "pod/supervised-driver", "--wait=false")
    record_state("relaunched", "supervised", has_record_field("pastAttempts"), has_record_field("attempt.podUid"))
    run_kubectl("wait", "--for=condition=Ready", "pod/supervised-driver-2", "pod/retried-driver", "pod/failed-driver")
    open_gate("supervised-driver-2", "start")
    open_gate("retried-driver", "end", 3)
    open_gate("failed-driver", "end", 3)
    record_state("backing-off", "retried", has_record_field("failures"))
    record_state("failed", "failed", has_record_field("outcome"))
    hook = {"preStop": {"exec": {"command": ["sleep", "20"]}}}
    run_kubectl(
        "patch",
        "ssdriver/failed",
        "--type=merge",
        "-p",
        json.dumps({"spec": {"runId": "second", "driver": {"lifecycle": hook}}}),
    )
    record_state("rerun", "failed", has_record_field("earlierAttempts"), has_record_field("attempt.podUid"))
    run_kubectl("wait", "--for=condition=Ready", "pod/failed-driver-2")
    run_kubectl("patch", "ssdriver/failed", "--type=merge", "-p", json.dumps({"spec": {"suspend": True}}))
    record_state("terminating", "failed", has_record_field("attempt.ending"))

    for name, pod, prefix in [("supervised", "supervised-driver-2", ""), ("notebook", "client", "client-")]:
        record_state(f"{prefix}running", name, has_record_field("application"), has_executor(True))
        open_gate(pod, "end")
        record_state(f"{prefix}completed", name, has_record_field("outcome"))

    post = "import sys, urllib.request; urllib.request.urlopen(sys.argv[1], sys.argv[2].encode())"
    url = f"http://{MASTER_HOST}:6066/v1/submissions/create"
    run_kubectl("exec", "client", "--", "python3", "-c", post, url, json.dumps(SUBMISSION))
    record_state("submitted", "submitted", has_record_field("launch"))
    (output_directory / "submission-request.json").write_text(
        json.dumps(SUBMISSION, indent=1, ensure_ascii=False) + "\n"
    )


def check_field_coverage(specs: list[Json]) -> None:
    """Fails if an installed CRD has a spec field, at the first or second level, that no spec sets."""
    for plural in ("sparkapplications", "sparkdrivers"):
        crd = json.loads(run_kubectl("get", f"crd/{plural}.sparkstandalone.io", "--output=json"))
        fields = get_field(crd["spec"]["versions"][0], "schema.openAPIV3Schema.properties.spec.properties")
        paths = {
            *fields,
            *(f"{name}.{child}" for name, schema in fields.items() for child in schema.get("properties", {})),
        }
        missing = [path for path in paths - REJECTED_FIELDS if all(get_field(spec, path) is None for spec in specs)]
        if missing:
            raise ValueError(f"no spec in specs.py sets {missing}")


def record_hashes(output_directory: Path) -> None:
    cases = {f"spec-{index}": case for index, case in enumerate(generate_specs())}
    check_field_coverage([spec for _, _, spec in cases.values()])
    run_kubectl("create", "quota", "no-pods", "--hard=pods=0")
    wait_for_value("the quota's status", lambda: get_field(list_objects("quota")[0], "status.hard"))
    create_objects(*(build_job(name, spec, kind) for name, (_, kind, spec) in cases.items()))

    def find_recorded_jobs() -> list[Json] | None:
        jobs = {(job["metadata"]["name"], job["kind"]): job for job in list_objects(JOB_KINDS)}
        recorded = [jobs[name, kind] for name, (_, kind, _) in cases.items()]
        return recorded if all(get_field(job, "status.record") for job in recorded) else None

    lines, errors = [], []
    for (description, kind, _), job in zip(
        cases.values(), wait_for_value("all records", find_recorded_jobs), strict=True
    ):
        spec_hash = job["status"]["record"]["launch"]
        if not spec_hash:
            errors.append(f"{description}: {job['status']['message']}")
        lines.append(json.dumps({"description": description, "hash": spec_hash, "kind": kind, "spec": job["spec"]}))
    (output_directory / "spec-hashes.jsonl").write_text("\n".join(lines) + "\n")
    if errors:
        raise ValueError("the operator rejected these specs:\n" + "\n".join(errors))


if __name__ == "__main__":
    directory = Path(sys.argv[1])
    directory.mkdir(parents=True, exist_ok=True)
    with create_namespace():
        record_jobs(directory)
        record_hashes(directory)
