//! Who may do what, and who reaches which port.

use e2e::command::{must, try_kubectl};
use e2e::{Fields, Namespace, Value, json, wait};

use crate::tools::{kubectl_on, named, rendered};

#[test]
#[ignore = "needs a cluster"]
fn each_role_grants_its_rights_and_no_more() {
    let namespace = Namespace::new("roles");
    let roles = ["spark-viewer", "view", "spark-submitter", "edit", "spark-airflow"];
    for role in roles {
        namespace.kubectl(&["create", "rolebinding", role, "--clusterrole", role, "--user", role]);
    }
    let may = |role: &str, request: &str| {
        let words: Vec<_> = request.split(' ').collect();
        try_kubectl(&[&["-n", &namespace.name, "auth", "can-i", "--as", role], &words[..]].concat()).is_ok()
    };
    wait::until("the bindings to count", || roles.iter().all(|role| may(role, "get ssapp")));
    for (request, allowed) in [
        ("get pods --subresource=log", &roles[..]),
        ("list sscron", &roles[..4]),
        ("create ssapp", &roles[2..]),
        ("patch ssapp", &roles[2..]),
        ("create ssdriver", &roles[2..4]),
        ("patch pods", &roles[3..]),
        ("get secrets", &["edit"]),
        ("update ssapp --subresource=status", &[]),
    ] {
        let actual: Vec<_> = roles.into_iter().filter(|role| may(role, request)).collect();
        assert_eq!(actual, allowed, "{request}");
    }
}

#[test]
#[ignore = "needs a cluster"]
fn the_api_server_accepts_every_optional_object() {
    let mut objects = rendered(&json!({
        "crds": {"install": false},
        "ui": {"expose": true},
        "placeholders": {"enabled": true},
        "access": {"addressRanges": [{"cidr": "10.1.0.0/16", "namespace": "default"}]},
        "networkPolicy": {"masterFrom": [{"podSelector": {}}], "jobNamespaces": ["default"]},
    }));
    let class = named(&objects, "PriorityClass", "spark-placeholder");
    assert!((-10..0).contains(&class.number("value")) && class["preemptionPolicy"] == "Never", "{class}");
    // The pod of `helm test` needs its service account to exist.
    objects.retain(|object| object["kind"] != "Pod");
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string();
    must(kubectl_on(&list, &["apply", "--server-side", "--force-conflicts", "--dry-run=server"]));
}

/// A source of traffic. The local cluster enforces no NetworkPolicy, so these tests evaluate the rendered rules.
enum Peer {
    Pod(&'static str, Value),
    Range(&'static str),
}

fn selects(selector: &Value, labels: &Value) -> bool {
    let mut wanted = selector["matchLabels"].as_object().into_iter().flatten();
    wanted.all(|(key, value)| labels[key] == *value)
        && selector.items("matchExpressions").iter().all(|term| match term.text("operator") {
            "Exists" => !labels[term.text("key")].is_null(),
            "In" => term.items("values").contains(&labels[term.text("key")]),
            other => panic!("the operator {other}"),
        })
}

fn is_source(source: &Value, policy: &Value, peer: &Peer) -> bool {
    match peer {
        Peer::Range(cidr) => source.text("ipBlock.cidr") == *cidr,
        Peer::Pod(namespace, labels) => {
            let in_namespace = match source.get("namespaceSelector") {
                Some(selector) => selects(selector, &json!({"kubernetes.io/metadata.name": namespace})),
                None => policy.text("metadata.namespace") == *namespace,
            };
            source["ipBlock"].is_null() && in_namespace && selects(&source["podSelector"], labels)
        }
    }
}

/// Those of `ports` that the policy lets the peer reach.
fn reachable(policy: &Value, peer: &Peer, ports: &[i64]) -> Vec<i64> {
    let allows = |rule: &Value, port: i64| {
        let (sources, ranges) = (rule.items("from"), rule.items("ports"));
        let covers =
            |range: &Value| (range.number("port")..=range.number("endPort").max(range.number("port"))).contains(&port);
        (sources.is_empty() || sources.iter().any(|source| is_source(source, policy, peer)))
            && (ranges.is_empty() || ranges.iter().any(covers))
    };
    assert_eq!(policy.at("spec.policyTypes"), &json!(["Ingress"]), "executors dial drivers anywhere");
    ports.iter().copied().filter(|port| policy.items("spec.ingress").iter().any(|rule| allows(rule, *port))).collect()
}

fn replica(objects: &[Value]) -> Peer {
    Peer::Pod("spark-system", named(objects, "Deployment", "spark-master").at("spec.template.metadata.labels").clone())
}

fn job_pod(namespace: &'static str) -> Peer {
    Peer::Pod(namespace, json!({"sparkstandalone.io/application": "pi"}))
}

fn client_pod(namespace: &'static str) -> Peer {
    Peer::Pod(namespace, json!({"sparkstandalone.io/client": "true"}))
}

#[test]
#[ignore = "needs a cluster"]
fn the_operators_policy_guards_its_ports() {
    let ports = [6066, 7077, 7078, 8080];
    let objects = rendered(&json!({}));
    let policy = named(&objects, "NetworkPolicy", "spark-master");
    assert_eq!(reachable(policy, &replica(&objects), &ports), ports);
    for peer in [job_pod("default"), Peer::Pod("spark-system", json!({})), Peer::Range("192.0.2.0/24")] {
        assert_eq!(reachable(policy, &peer, &ports), [6066, 7077]);
    }

    let from = |name| json!([{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}}]);
    let objects = rendered(&json!({
        "ui": {"expose": true},
        "access": {"addressRanges": [{"cidr": "10.1.0.0/16", "namespace": "default"}]},
        "networkPolicy": {"masterFrom": from("monitoring"), "uiFrom": from("ingress")},
    }));
    let policy = named(&objects, "NetworkPolicy", "spark-master");
    for (peer, expected) in [
        (job_pod("default"), &ports[..2]),
        (client_pod("default"), &ports[..2]),
        (Peer::Range("10.1.0.0/16"), &ports[..2]),
        (Peer::Pod("monitoring", json!({})), &ports[..2]),
        (Peer::Pod("ingress", json!({})), &[8080]),
        (client_pod("other"), &[]),
        (Peer::Pod("default", json!({})), &[]),
    ] {
        assert_eq!(reachable(policy, &peer, &ports), expected);
    }
}

/// Istio's ambient mode tunnels all traffic of the mesh to port 15008, and rewrites the source of the kubelet's probes.
#[test]
#[ignore = "needs a cluster"]
fn the_ambient_tunnel_is_open_to_the_master_and_bypasses_no_jobs_policy() {
    let objects = rendered(&json!({}));
    assert_eq!(reachable(named(&objects, "NetworkPolicy", "spark-master"), &job_pod("default"), &[15008]), [15008]);

    let peers = json!([{"podSelector": {"matchLabels": {"app": "caller"}}}]);
    let objects = rendered(&json!({"networkPolicy": {"masterFrom": peers, "jobNamespaces": ["default"]}}));
    let other_pod = Peer::Pod("default", json!({}));
    for name in ["spark-master", "spark-jobs"] {
        let policy = named(&objects, "NetworkPolicy", name);
        assert_eq!(reachable(policy, &job_pod("default"), &[15008]), [15008], "{name}");
        assert!(reachable(policy, &other_pod, &[15008]).is_empty(), "{name}");
    }
    let kubelet = Peer::Range("169.254.7.127/32");
    assert_eq!(reachable(named(&objects, "NetworkPolicy", "spark-master"), &kubelet, &[6066, 7077]), [6066]);
}

#[test]
#[ignore = "needs a cluster"]
fn a_network_plug_in_that_ignores_end_port_still_reaches_a_jobs_servers() {
    let objects = rendered(&json!({"networkPolicy": {"jobNamespaces": ["default"]}}));
    let mut policy = named(&objects, "NetworkPolicy", "spark-jobs").clone();
    for range in policy["spec"]["ingress"][1]["ports"].as_array_mut().expect("a list of ports") {
        range["endPort"] = Value::Null;
    }
    let ports = [4040, 10000, 15002];
    assert_eq!(reachable(&policy, &Peer::Pod("other", json!({})), &ports), ports);
}

#[test]
#[ignore = "needs a cluster"]
fn the_jobs_policy_guards_sparks_own_ports() {
    // The driver's page, Spark Connect, and a port that Spark might pick.
    let ports = [4040, 15002, 41234];
    let ranges = json!([{"cidr": "10.1.0.0/16", "namespace": "a"}, {"cidr": "10.2.0.0/16", "namespace": "b"}]);
    let objects = rendered(&json!({
        "jobNamespaces": ["a", "b"],
        "access": {"addressRanges": ranges},
        "networkPolicy": {"jobNamespaces": ["a"]},
    }));
    let policy = named(&objects, "NetworkPolicy", "spark-jobs");
    assert!(!selects(policy.at("spec.podSelector"), &json!({"spark-role": "driver"})), "another operator's pod");
    for peer in [replica(&objects), job_pod("a"), client_pod("a"), Peer::Range("10.1.0.0/16")] {
        assert_eq!(reachable(policy, &peer, &ports), ports);
    }
    for peer in [job_pod("b"), client_pod("b"), Peer::Pod("a", json!({})), Peer::Range("10.2.0.0/16")] {
        assert_eq!(reachable(policy, &peer, &ports), [4040, 15002]);
    }
}
