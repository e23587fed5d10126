//! How the chart reads its values. These tests need `helm`, which comes with the cluster's tools.

use std::process::Command;

use e2e::command::{must, run};
use e2e::{Fields, Value, chart, json};

use crate::tools::{documents, helm, named, path, read, rendered};

const CHART: &str = "charts/spark-standalone-operator";

fn defaults() -> Value {
    documents(&read(&format!("{CHART}/values.yaml"))).remove(0)
}

fn operator_pod(objects: &[Value]) -> &Value {
    named(objects, "Deployment", "spark-master").at("spec.template.spec")
}

fn settings(objects: &[Value]) -> Value {
    let variables = operator_pod(objects).items("containers")[0].items("env");
    let settings = variables.iter().find(|variable| variable["name"] == "SETTINGS").expect("SETTINGS");
    // The kubelet turns $$ back into $.
    serde_json::from_str(&settings.text("value").replace("$$", "$")).expect("JSON in SETTINGS")
}

fn everything() -> Value {
    let properties = json!({"n": 20_000_000, "f": 0.6, "removed": null});
    json!({
        "jobNamespaces": ["a", "b"],
        "imagePullSecrets": [{"name": "pull"}],
        "jobDefaults": {"images": {"4.0": "four", "3.5": "three"}, "clientMaxCores": 16, "platformAssignsUser": true},
        "namespaceDefaults": {"a": {"platformAssignsUser": false, "allowedImages": [], "sparkConf": properties}},
        "sparkVersions": serde_yaml::from_str::<Value>(&read("operator/spark-rpc/src/versions.yaml")).expect("YAML"),
        "access": {"secrets": [
            {"namespace": "b", "name": "one", "key": "secret"},
            {"namespace": "a", "name": "two", "key": "other"},
        ]},
        "ui": {"expose": true},
        "placeholders": {"enabled": true},
        "podMonitor": {"enabled": true, "labels": {"release": "prometheus"}},
        "worker": {"nodeSelector": {"pool": "spark"}},
    })
}

#[test]
#[ignore = "needs a cluster"]
fn every_option_reaches_the_operator_and_renders_the_same_twice() {
    let values = everything();
    let text = must(chart::render(&values));
    assert_eq!(text, must(chart::render(&values)));

    let objects = documents(&text);
    let (settings, pod) = (settings(&objects), operator_pod(&objects));
    for key in ["jobDefaults.images", "jobDefaults.clientMaxCores", "sparkVersions", "ui"] {
        assert_eq!(settings.at(key), values.at(key), "{key}");
    }
    let overrides =
        json!({"platformAssignsUser": false, "allowedImages": [], "sparkConf": {"n": "20000000", "f": "0.6"}});
    assert_eq!(settings.at("namespaceDefaults.a"), &overrides);
    assert_eq!(settings.at("placeholders.image"), &pod["containers"][0]["image"]);
    assert_eq!(settings.at("placeholders.imagePullSecrets"), &json!(["pull"]));
    assert_eq!(settings.at("placeholders.workerNodeSelector"), &json!({"pool": "spark", "kubernetes.io/os": "linux"}));
    named(&objects, "PriorityClass", settings.text("placeholders.priorityClassName"));

    let second = &pod["volumes"][0]["projected"]["sources"][1]["secret"];
    let folder = pod["containers"][0]["volumeMounts"][0].text("mountPath");
    let file = format!("{folder}/{}", second["items"][0].text("path"));
    assert_eq!((second.text("name"), second["items"][0].text("key")), ("two", "other"));
    assert_eq!(settings["access"]["secrets"][1], json!({"namespace": "a", "file": file}));

    assert_eq!(named(&objects, "Service", "spark-master")["spec"]["ports"][2]["port"], 8080);
    assert_eq!(named(&objects, "PodMonitor", "spark-master").text("metadata.labels.release"), "prometheus");
}

/// `helm upgrade --reuse-values` puts the old release's values in place of the new chart's values.yaml.
#[test]
#[ignore = "needs a cluster"]
fn values_of_an_older_chart_render_as_the_defaults_do() {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let copy = folder.path().join("chart");
    must(run(Command::new("cp").args(["-R", &path(CHART)]).arg(&copy), ""));
    let mut old = defaults();
    let keep = |map: &mut Value, keys: &str| {
        map.as_object_mut().expect("a map").retain(|key, _| keys.split(' ').any(|kept| kept == key));
    };
    keep(&mut old, "image replicas jobNamespaces jobDefaults scheduling resources podSecurityContext worker crds");
    keep(&mut old["jobDefaults"], "image coreRequest");
    keep(&mut old["worker"], "resources podSecurityContext");
    std::fs::write(copy.join("values.yaml"), old.to_string()).expect("a writable copy");

    let copy = copy.display().to_string();
    let render = |values: &Value| {
        documents(&must(helm(
            "spark-system",
            &["template", "spark-standalone-operator", &copy, "--values=-"],
            &values.to_string(),
        )))
    };
    for values in
        [json!({}), json!({"worker": {"kind": "Deployment"}, "networkPolicy": {"jobNamespaces": ["default"]}})]
    {
        assert_eq!(render(&values), rendered(&values));
    }
    assert_eq!(render(&everything()).len(), rendered(&everything()).len());
}

#[test]
#[ignore = "needs a cluster"]
fn a_value_that_would_be_misread_is_refused_with_its_cause() {
    let secret = json!({"namespace": "default", "name": "x", "key": "secret"});
    let rounded =
        json!({"family": "x", "checkExistence": 7_789_290_765_573_734_431_i64, "singletons": "object", "suids": {}});
    for (cause, values) in [
        ("in quotes", json!({"jobDefaults": {"images": {"4": "x"}}})),
        ("in quotes", json!({"jobDefaults": {"sparkConf": {"spark.python.version": 3.1}}})),
        ("serviceAccount", json!({"jobDefaults": {"serviceAccount": "Spark"}})),
        ("allowedImages", json!({"jobDefaults": {"allowedImages": ["*/spark"]}})),
        ("checkExistence", json!({"sparkVersions": [rounded]})),
        ("serviceAcount", json!({"namespaceDefaults": {"default": {"serviceAcount": "x"}}})),
        ("not in jobNamespaces", json!({"namespaceDefaults": {"typo": {"serviceAccount": "x"}}})),
        ("not in jobNamespaces", json!({"access": {"addressRanges": [{"cidr": "10.0.0.0/8", "namespace": "typo"}]}})),
        ("cidr", json!({"access": {"addressRanges": [{"cidr": "10.0.0.0/33", "namespace": "default"}]}})),
        ("jobsFrom", json!({"access": {"secrets": [secret]}, "networkPolicy": {"jobNamespaces": ["default"]}})),
        ("DaemonSet", json!({"placeholders": {"enabled": true}, "worker": {"kind": "Deployment"}})),
    ] {
        let error = chart::render(&values).expect_err(cause);
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
#[ignore = "needs a cluster"]
fn every_value_is_documented_once() {
    let page = read("docs/install.md");
    let first_cells = page.lines().filter_map(|line| line.strip_prefix("| `")?.split(" | ").next());
    let documented: Vec<_> = first_cells.flat_map(|cell| cell.split(", ")).map(|name| name.trim_matches('`')).collect();
    let count = |name: &str| documented.iter().filter(|known| **known == name).count();
    for (key, value) in defaults().as_object().expect("a map") {
        let names = match value.as_object().filter(|section| count(key) == 0 && !section.is_empty()) {
            Some(section) => section.keys().map(|inner| format!("{key}.{inner}")).collect(),
            None => vec![key.clone()],
        };
        for name in names {
            assert_eq!(count(&name), 1, "{name}");
        }
    }
}
