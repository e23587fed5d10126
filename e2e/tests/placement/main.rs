//! The operator chooses a node that kube-scheduler accepts, so no pod is deleted and retried.
//!
//! The tests in `volumes` need the local cluster's provisioner, which stands in for a CSI driver.

mod nodes;
mod pod_rules;
mod volumes;

use e2e::{Fields, Job, Namespace, Pod, Undo, Value, command};

/// Applies a cluster-scoped object until the result is dropped.
fn apply_cluster_object(namespace: &Namespace, object: &Value) -> Undo {
    namespace.apply(object);
    let reference = format!("{}/{}", object.text("kind"), object.text("metadata.name"));
    Undo::new(move || drop(command::kubectl(&["delete", &reference, "--ignore-not-found"])))
}

/// Waits until the job's driver pod is bound, and asserts that it is the job's first.
#[track_caller]
fn wait_for_first_driver(job: &Job) -> Pod {
    let driver =
        job.wait_some("a bound driver pod", |_| job.pods("driver").into_iter().find(|pod| !pod.node.is_empty()));
    assert_eq!(driver.object.at("metadata.labels")["sparkstandalone.io/attempt"], "1", "{driver:?} is a retry");
    driver
}
