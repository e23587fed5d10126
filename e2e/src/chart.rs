//! Rendering, installing and reconfiguring the Helm chart.

use std::process::Command;
use std::sync::Once;

use serde_json::{Value, json};

use crate::command::{get, must, run};
use crate::operator::{self, NAMESPACE};
use crate::{Fields, Undo, project_file, spark_image, spark3_image};

const RELEASE: &str = "spark-standalone-operator";

fn helm(verb: &str, release: &str, options: &[&str], values: &Value) -> Result<String, String> {
    let mut command = Command::new("helm");
    command.args([verb, release]).arg(project_file("charts/spark-standalone-operator"));
    run(command.args(["--namespace", NAMESPACE, "--values", "-"]).args(options), &values.to_string())
}

pub fn render(values: &Value) -> Result<String, String> {
    helm("template", RELEASE, &[], values)
}

/// Installs the chart with the small Workers that the tests expect, if `E2E_OPERATOR_IMAGE` asks for it.
pub(crate) fn install_once() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let Ok(image) = std::env::var("E2E_OPERATOR_IMAGE") else { return };
        let (repository, tag) = split_image(&image);
        let values = json!({
            "image": {"repository": repository, "tag": tag, "architectures": []},
            "jobNamespaces": ["*"],
            "jobDefaults": {"image": spark_image(), "images": {"3.5": spark3_image()}, "coreRequest": "50m"},
            "worker": {"cores": 10, "memory": "8Gi"},
        });
        must(helm("upgrade", RELEASE, &["--install", "--create-namespace"], &values));
    });
}

fn split_image(image: &str) -> (&str, &str) {
    image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((image, "latest"))
}

/// Changes values with `helm upgrade` and waits for the rollout.
///
/// Call it before making the test's namespace where possible: the operator's log then survives until it is dumped.
pub fn upgrade(values: Value) -> Undo {
    operator::settle();
    let deployment = get(&["-n", NAMESPACE, "deployment/spark-master"]);
    let release = deployment.at("metadata.annotations")["meta.helm.sh/release-name"].as_str();
    let release = release.expect("an operator that Helm installed").to_owned();
    let before = must(run(Command::new("helm").args(["get", "values", &release, "-n", NAMESPACE, "-o", "json"]), ""));
    let before: Value = serde_json::from_str(&before).expect("JSON from helm");

    must(helm("upgrade", &release, &["--reuse-values"], &values));
    let undo = Undo::new(move || {
        must(helm("upgrade", &release, &["--reset-values"], &before));
        operator::settle();
    });
    operator::settle();
    undo
}

#[test]
fn a_registry_port_is_not_a_tag() {
    assert_eq!(split_image("localhost:5000/operator:1"), ("localhost:5000/operator", "1"));
    assert_eq!(split_image("localhost:5000/operator"), ("localhost:5000/operator", "latest"));
}
