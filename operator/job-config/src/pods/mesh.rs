//! Annotations for Istio's sidecar injector. They have no effect on a pod that gets no sidecar.
use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Pod;
use spark_standalone_api::stored::{Plan, PodRole};
use spark_standalone_launch_protocol::{HTTP_PORT, RPC_PORT, WORKER_PORT};

use super::maps::insert_defaults;

/// The properties that name the ports of a driver's UI, Spark Connect server and Thrift server, with their defaults.
const DRIVER_SERVER_PORTS: [(&str, i32); 3] = [
    ("spark.ui.port", 4040),
    ("spark.connect.grpc.binding.port", 15002),
    ("spark.hadoop.hive.server2.thrift.port", 10000),
];
const INTERNAL_PORT_PROPERTIES: [&str; 3] =
    ["spark.driver.port", "spark.blockManager.port", "spark.driver.blockManager.port"];

/// Keeps Spark's internal connections out of the sidecar. An annotation of the same name in the job's spec is kept.
///
/// Those connections go to pod addresses that no Service lists, so Istio sends them as plain text, which a sidecar in
/// STRICT mode rejects. Their ports are random, so the sidecar is given the ports to intercept, not those to skip.
pub(super) fn add_istio_annotations(pod: &mut Pod, plan: &Plan, role: PodRole) {
    let get_port = |property: &str| plan.properties.get(property)?.trim().parse::<i32>().ok();
    let containers =
        pod.spec.iter().flat_map(|spec| spec.containers.iter().chain(spec.init_containers.iter().flatten()));
    let mut inbound_ports: BTreeSet<i32> =
        containers.flat_map(|container| container.ports.iter().flatten()).map(|port| port.container_port).collect();
    if role == PodRole::Driver {
        inbound_ports.extend(DRIVER_SERVER_PORTS.map(|(property, default)| get_port(property).unwrap_or(default)));
    }
    let internal_ports = INTERNAL_PORT_PROPERTIES.map(get_port);
    inbound_ports.retain(|port| (1..=u16::MAX.into()).contains(port) && !internal_ports.contains(&Some(*port)));
    let inbound_ports: Vec<_> = inbound_ports.iter().map(i32::to_string).collect();
    let annotations = [
        ("traffic.sidecar.istio.io/includeInboundPorts", inbound_ports.join(",")),
        // Envoy closes a TCP connection after an idle hour, and a driver's connection to the Master is mostly idle.
        ("traffic.sidecar.istio.io/excludeOutboundPorts", format!("{HTTP_PORT},{RPC_PORT},{WORKER_PORT}")),
        // A native sidecar starts before the Spark container and stops after it, so the pod can finish.
        ("sidecar.istio.io/nativeSidecar", "true".to_owned()),
    ];
    insert_defaults(&mut pod.metadata.annotations, annotations);
}
