//! Volumes and taints that change what a running job requests.

use spark_standalone_api::stored::Profile;
use spark_standalone_api::{ExecutorResources, Resources};
use spark_standalone_controller::*;
use spark_standalone_job_config::RunSpec;
use spark_standalone_scheduler::*;

use crate::cluster::*;
use crate::fixtures::*;

fn set_constraints(run: RunSpec, constraints: Constraints) -> RunSpec {
    RunSpec { driver_constraints: constraints.clone(), executor_constraints: constraints, ..run }
}

fn mount_volume(run: RunSpec, volume: Volume) -> RunSpec {
    set_constraints(run, Constraints { volumes: vec![volume], ..Constraints::default() })
}

fn bind_claim(cluster: &mut Cluster, zone: &str) {
    cluster.apply_object("volume", ClusterObject::Volume { node_terms: vec![vec![require_label("zone", &[zone])]] });
    cluster.apply_object("jobs/data", ClusterObject::Claim { volume_name: Some("volume".into()), storage_class: None });
}

fn build_tainted_capacity(capacity: Resources, key: &str, effect: &str) -> NodeCapacity {
    let taints = vec![Taint { key: key.into(), value: "present".into(), effect: effect.into() }];
    NodeCapacity { attributes: NodeAttributes { taints, ..NodeAttributes::default() }, ..build_capacity(capacity) }
}

#[test]
fn the_first_executor_follows_a_claim_that_is_bound_after_admission() {
    let mut cluster = Cluster::with_zones(&[("a", 4), ("b", 8)]);
    cluster.new_pod_phase = Phase::Unbound;
    let run = RunSpec { prestart_heap_mb: Some(HEAP_MB), ..build_run(1, 1) };
    let job = cluster.submit_job(mount_volume(run, Volume::Claim("jobs/data".into())));
    bind_claim(&mut cluster, "a");
    cluster.update_pod(cluster.get_driver_key(job), |pod| pod.phase = Phase::Running);
    assert_eq!(cluster.pods.values().map(|pod| &*pod.node).collect::<Vec<_>>(), ["w0", "w0"]);
}

#[test]
fn a_resource_profile_tolerates_the_taint_of_the_extended_resource_that_it_requests() {
    let add_gpu = |size| Resources { extended: [("nvidia.com/gpu".to_owned(), 1)].into(), ..size };
    let mut cluster = Cluster::new(&[4]);
    cluster.set_capacity(1, build_tainted_capacity(add_gpu(build_node_size(8)), "nvidia.com/gpu", "NoSchedule"));
    let job = cluster.start_job(build_run(1, 1));
    let gpu_profile = Profile {
        id: 1,
        ..build_profile(ExecutorResources { pod: add_gpu(build_pod_size(2)), elastic_cpu_millis: None }, Some(1))
    };
    cluster.send_application_event(job, ApplicationEvent::ExecutorsRequested(vec![gpu_profile]));
    assert_eq!(cluster.describe_executors(job), "w0:1 w1:2");
}
