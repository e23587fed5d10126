//! The installed operator: its replicas, its leader and its Workers.

use std::time::Duration;

use crate::command::{get, kubectl, list, try_kubectl};
use crate::{Fields, Pod, Undo, chart, wait};

pub const NAMESPACE: &str = "spark-system";
pub(crate) const REPLICAS: &str = "app.kubernetes.io/name=spark-standalone-operator,app.kubernetes.io/component=master";
/// For one image. All nodes of the local cluster build at once on the same cores, which takes minutes on two.
const ARCHIVE_BUILD_TIMEOUT: Duration = Duration::from_secs(400);

pub fn replicas() -> Vec<Pod> {
    Pod::list(NAMESPACE, REPLICAS)
}

pub fn workers() -> Vec<Pod> {
    Pod::list(NAMESPACE, "sparkstandalone.io/worker=true")
}

/// Waits until every Worker's node has built its archives for this many images.
///
/// A build times out if the jobs of earlier tests keep the machine busy, so such a Worker is replaced, once.
pub fn archives(images: usize) -> Vec<Pod> {
    let has_timed_out = |pod: &&Pod| {
        kubectl(&["-n", NAMESPACE, "logs", &pod.name, "--all-containers", "--tail=2"]).contains("did not finish within")
    };
    wait_for_builds(images).iter().filter(has_timed_out).for_each(Pod::delete);
    settle();
    wait_for_builds(images)
}

fn wait_for_builds(images: usize) -> Vec<Pod> {
    let count_builds = |pod: &Pod| {
        pod.object.items("spec.initContainers").iter().filter(|it| it.text("name").starts_with("image-")).count()
    };
    wait::within(ARCHIVE_BUILD_TIMEOUT * images as u32, "the archives to be built", || {
        Some(workers()).filter(|pods| pods.iter().all(|pod| pod.is_ready() && count_builds(pod) == images))
    })
}

/// A Worker offers its node before it has built its archives, and is Ready only afterwards.
fn is_offering_node(worker: &Pod) -> bool {
    let mut containers = worker.object.items("status.initContainerStatuses").iter();
    worker.is_ready() || !worker.is_terminating() && containers.any(|it| it["name"] == "worker" && it["ready"] == true)
}

/// A rollout keeps a node's old Worker until the new one has built its archives, which few tests need to wait for.
fn delete_replaced_workers(workers: &[Pod]) {
    let get_generation =
        |pod: &Pod| pod.object.at("metadata.labels").text("pod-template-generation").parse::<u32>().ok();
    for old in workers {
        let replaces = |new: &Pod| new.node == old.node && get_generation(new) > get_generation(old);
        if workers.iter().any(|new| replaces(new) && is_offering_node(new)) {
            old.delete();
        }
    }
}

/// `STANDBY`, `RECOVERING` or `ALIVE`; empty if the replica does not answer.
pub fn state(replica: &Pod) -> String {
    let path = format!("/api/v1/namespaces/{NAMESPACE}/pods/{}:6066/proxy/state", replica.name);
    try_kubectl(&["get", "--raw", &path, "--request-timeout=2s"]).unwrap_or_default().trim().to_owned()
}

/// The sum over all replicas of one series, such as `name{label="value"}`.
pub fn sum_metric(series: &str) -> u64 {
    let get_value = |replica: &Pod| {
        let path = format!("/api/v1/namespaces/{NAMESPACE}/pods/{}:6066/proxy/metrics", replica.name);
        let metrics = kubectl(&["get", "--raw", &path]);
        let value = metrics.lines().find_map(|line| line.strip_prefix(series)?.trim().parse::<u64>().ok());
        value.unwrap_or_else(|| panic!("no series {series} in\n{metrics}"))
    };
    replicas().iter().map(get_value).sum()
}

/// Waits for a replica that holds the Lease and has recovered.
pub fn leader() -> Pod {
    wait::some("an ALIVE leader", || {
        let lease = get(&["-n", NAMESPACE, "lease/spark-master"]);
        let (name, _address) = lease.text("spec.holderIdentity").split_once('_')?;
        Pod::find(NAMESPACE, name).filter(|pod| !pod.is_terminating() && state(pod) == "ALIVE")
    })
}

/// Waits until no rollout or recovery is under way.
pub fn settle() {
    chart::install_once();
    wait::until("the operator and its Workers to be rolled out", || {
        let owners = list(&["-n", NAMESPACE, "deployment/spark-master", "daemonset/spark-worker"]);
        let [masters, daemons] = &owners[..] else {
            panic!("the chart is not installed in {NAMESPACE}: run `make up`, or set E2E_OPERATOR_IMAGE")
        };
        let (replicas, workers) = (replicas(), workers());
        delete_replaced_workers(&workers);
        let has_count = |pods: &[Pod], expected_count: i64| pods.len() as i64 == expected_count && expected_count > 0;
        let (expected_masters, expected_workers) =
            (masters.number("spec.replicas"), daemons.number("status.desiredNumberScheduled"));
        owners.iter().all(|owner| owner.number("status.observedGeneration") == owner.number("metadata.generation"))
            && masters.number("status.updatedReplicas") == expected_masters
            && daemons.number("status.updatedNumberScheduled") == expected_workers
            && has_count(&replicas, expected_masters)
            && has_count(&workers, expected_workers)
            && replicas.iter().all(Pod::is_ready)
            && workers.iter().all(is_offering_node)
    });
    leader();
}

/// Scales the operator to nothing, and waits until its pods have gone.
pub fn stop() -> Undo {
    let scale = |count: usize| {
        kubectl(&["-n", NAMESPACE, "scale", "deployment/spark-master", &format!("--replicas={count}")]);
    };
    let before = replicas().len();
    scale(0);
    let undo = Undo::new(move || {
        scale(before);
        settle();
    });
    wait::until("the operator's pods to go", || replicas().is_empty());
    undo
}
