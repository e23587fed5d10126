//! The CustomResourceDefinitions: the derived schemas, plus the rules that span fields.
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;
use serde_json::{Value, json};

use crate::resolve::{MIN_ABOVE_MAX, NAME_TOO_LONG, SUPERVISE_CONFLICT};
use crate::unsupported_fields::list_rejected_fields;
use spark_standalone_api::schedule::{CLIENT_TEMPLATE, ScheduledSparkApplication};
use spark_standalone_api::{SparkApplication, SparkDriver, names};

const HAS_MAIN_FILE: &str = "has(self.mainApplicationFile)";

/// Each CRD's file name and YAML.
pub fn render_crds() -> Result<Vec<(String, String)>, serde_yaml::Error> {
    Ok(vec![
        render_crd(SparkApplication::crd(), |spec| {
            add_job_rules(spec, &format!("{HAS_MAIN_FILE} || self.mode == 'client'"))
        })?,
        render_crd(SparkDriver::crd(), |spec| add_job_rules(spec, HAS_MAIN_FILE))?,
        render_crd(ScheduledSparkApplication::crd(), |spec| {
            let template = &mut spec["properties"]["template"];
            add_job_rules(template, HAS_MAIN_FILE);
            add_rule(
                template,
                json!({"rule": "self.mode != 'client'", "fieldPath": ".mode", "message": CLIENT_TEMPLATE}),
            );
        })?,
    ])
}

fn render_crd(
    crd: CustomResourceDefinition,
    add_spec_rules: impl FnOnce(&mut Value),
) -> Result<(String, String), serde_yaml::Error> {
    let name = format!("{}.yaml", crd.spec.names.plural);
    let mut crd = json!(crd);
    let root = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    let short_name = format!("self.metadata.name.size() <= {}", names::MAX_NAME);
    add_rule(root, json!({"rule": short_name, "message": format!("metadata.name {NAME_TOO_LONG}")}));
    // GitOps tools treat an object without a status as healthy.
    root["properties"]["status"]["default"] = json!({"observedGeneration": -1});
    add_spec_rules(&mut root["properties"]["spec"]);
    drop_unsigned_formats(root);
    crd.sort_all_objects();
    Ok((name, serde_yaml::to_string(&crd)?))
}

fn add_job_rules(spec: &mut Value, has_main_file: &str) {
    let message = "mainApplicationFile is required: the jar, Python file or R file to run";
    add_rule(spec, json!({"rule": has_main_file, "fieldPath": ".mainApplicationFile", "message": message}));
    let rule = "!has(self.supervise) || !self.supervise || !has(self.restartPolicy) \
        || !has(self.restartPolicy.type) || self.restartPolicy.type == 'Always'";
    add_rule(spec, json!({"rule": rule, "fieldPath": ".supervise", "message": SUPERVISE_CONFLICT}));
    let rule = "!has(self.minExecutors) || !has(self.maxExecutors) || self.minExecutors <= self.maxExecutors";
    let allocation = &mut spec["properties"]["dynamicAllocation"];
    add_rule(allocation, json!({"rule": rule, "fieldPath": ".minExecutors", "message": MIN_ABOVE_MAX}));

    for rejected in list_rejected_fields() {
        let field = rejected.field.split('.').fold(&mut *spec, |schema, step| &mut schema["properties"][step]);
        let rule = match rejected.except {
            Some(allowed) => format!("self == {allowed}"),
            None => "false".to_owned(),
        };
        add_rule(field, json!({"rule": rule, "message": rejected.message}));
    }
}

fn add_rule(schema: &mut Value, rule: Value) {
    match &mut schema["x-kubernetes-validations"] {
        Value::Array(rules) => rules.push(rule),
        absent => *absent = json!([rule]),
    }
}

/// The API server warns about each format that it does not know, and `minimum` says the same.
fn drop_unsigned_formats(schema: &mut Value) {
    if let Value::Object(fields) = schema {
        fields.retain(|key, value| key != "format" || !value.as_str().is_some_and(|name| name.starts_with("uint")));
        fields.values_mut().for_each(drop_unsigned_formats);
    }
}
