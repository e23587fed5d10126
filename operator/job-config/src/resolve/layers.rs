//! Every source of pod settings becomes a layer, a fragment of a pod template, and the layers are merged in order.
use serde_json::{Value, json};

use spark_standalone_api::names;

pub(super) struct Layer {
    /// The path of the setting that it came from, for error messages.
    pub field: String,
    /// A partial PodTemplateSpec whose only container, if any, is Spark's.
    pub fragment: Value,
}

/// Merges `upper` into `lower`. A list item replaces the one with the same merge key, or is appended.
pub(super) fn merge_layer(lower: &mut Value, upper: Value) {
    merge_field("", lower, upper);
}

fn merge_field(name: &str, lower: &mut Value, upper: Value) {
    match (lower, upper) {
        (_, Value::Null) => {}
        (Value::Object(lower), Value::Object(upper)) => {
            for (name, value) in upper.into_iter().filter(|(_, value)| !value.is_null()) {
                merge_field(&name, lower.entry(&name).or_insert(Value::Null), value);
            }
        }
        (Value::Array(lower), Value::Array(upper)) if name == "containers" => {
            lower.iter_mut().zip(upper).for_each(|(lower, upper)| merge_layer(lower, upper));
        }
        (Value::Array(lower), Value::Array(upper)) => match get_merge_key(name) {
            Some(key) => {
                for item in upper {
                    match lower.iter_mut().find(|old| old[key] == item[key]) {
                        Some(old) => *old = item,
                        None => lower.push(item),
                    }
                }
            }
            None if ["envFrom", "tolerations", "hostAliases"].contains(&name) => lower.extend(upper),
            None => *lower = upper,
        },
        (lower, upper) => *lower = upper,
    }
}

/// The key that identifies the items of a list.
pub(super) fn get_merge_key(list: &str) -> Option<&'static str> {
    match list {
        "env" | "volumes" | "initContainers" | "imagePullSecrets" => Some("name"),
        "volumeMounts" => Some("mountPath"),
        "ports" => Some("containerPort"),
        _ => None,
    }
}

pub(super) fn build_container(fields: Value) -> Value {
    json!({"spec": {"containers": [fields]}})
}

/// An environment variable whose value is escaped, so that Kubernetes does not expand `$(NAME)`.
pub(super) fn build_variable(name: &str, value: &str) -> Value {
    build_container(json!({"env": [{"name": name, "value": value.replace('$', "$$")}]}))
}

pub(super) fn build_secret_variable(name: &str, secret: &str, key: &str) -> Value {
    build_container(json!({"env": [{"name": name, "valueFrom": {"secretKeyRef": {"name": secret, "key": key}}}]}))
}

/// Each secret is a name, or already `{name: ...}`.
pub(super) fn build_pull_secrets(secrets: impl Iterator<Item = Value>) -> Value {
    let references = secrets.map(|secret| if secret.is_object() { secret } else { json!({"name": secret}) });
    json!({"spec": {"imagePullSecrets": references.collect::<Value>()}})
}

/// A volume and its mount in the Spark container.
pub(super) fn build_volume_mount(name: &str, mut source: Value, mut mount: Value) -> Value {
    source["name"] = name.into();
    mount["name"] = name.into();
    json!({"spec": {"volumes": [source], "containers": [{"volumeMounts": [mount]}]}})
}

pub(super) fn build_secret_mount(name: &str, path: &str) -> Value {
    build_volume_mount(
        &format_volume_name(name, "-volume"),
        json!({"secret": {"secretName": name}}),
        json!({"mountPath": path}),
    )
}

pub(super) fn build_config_map_mount(name: &str, path: &str) -> Value {
    build_volume_mount(
        &format_volume_name(name, "-vol"),
        json!({"configMap": {"name": name}}),
        json!({"mountPath": path}),
    )
}

/// The suffixes are Spark's and Kubeflow's, as sidecars may mount these volumes by name.
fn format_volume_name(object: &str, suffix: &str) -> String {
    let name = if object.contains('.') {
        format!("{}-{:04x}", object.replace('.', "-"), names::compute_hash(object) as u16)
    } else {
        object.to_owned()
    };
    names::append_suffix(&name, suffix, names::MAX_NAME)
}
