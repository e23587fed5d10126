//! The annotations for Istio's sidecar injector.
use crate::defaults::build_pods;

fn get_intercepted_ports(yaml: &str) -> [String; 2] {
    let annotation = "traffic.sidecar.istio.io/includeInboundPorts";
    build_pods(yaml).map(|pod| pod["metadata"]["annotations"][annotation].as_str().unwrap().to_owned())
}

#[test]
fn a_sidecar_intercepts_served_ports_and_never_sparks_internal_ones() {
    assert_eq!(get_intercepted_ports("{}"), ["4040,10000,15002", ""]);
    let declared = "
sparkConf: {spark.ui.port: 0, spark.connect.grpc.binding.port: 15100, spark.driver.port: 7078}
driver: {ports: [{containerPort: 7078}, {containerPort: 8090}]}
executor: {sidecars: [{name: exporter, image: exporter, ports: [{containerPort: 9100}]}]}";
    assert_eq!(get_intercepted_ports(declared), ["8090,10000,15100", "9100"]);
    let overridden = "driver: {annotations: {traffic.sidecar.istio.io/includeInboundPorts: '*'}}";
    assert_eq!(get_intercepted_ports(overridden), ["*", ""]);
}
