"""Access to one temporary namespace through kubectl."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

type Json = dict[str, Any]

NAMESPACE = "stored-format"
JOB_KINDS = "ssapp,ssdriver"
TIMEOUT_SECONDS = 60


def run_kubectl(*arguments: str, stdin: str = "") -> str:
    command = ["kubectl", "--namespace", NAMESPACE, *arguments]
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout


def list_objects(kinds: str) -> list[Json]:
    return json.loads(run_kubectl("get", kinds, "--output=json"))["items"]


def create_objects(*objects: Json) -> None:
    run_kubectl("create", "--filename=-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))


def build_job(name: str, spec: Json, kind: str = "SparkApplication") -> Json:
    return {"apiVersion": "sparkstandalone.io/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def get_field(value: Any, path: str) -> Any:
    """Returns the value at a dotted path, or None."""
    for key in path.split("."):
        value = (value or {}).get(key)
    return value


def wait_for_value[T](description: str, probe: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(
                f"timed out after {TIMEOUT_SECONDS} s waiting for {description}\n{run_kubectl('get', 'ssapp,pods')}"
            )
        time.sleep(0.5)
    return value


@contextmanager
def create_namespace() -> Iterator[None]:
    run_kubectl("create", "namespace", NAMESPACE)
    try:
        wait_for_value("the default service account", lambda: list_objects("serviceaccounts"))
        yield
    finally:
        run_kubectl("delete", "namespace", NAMESPACE, "--wait=false")
