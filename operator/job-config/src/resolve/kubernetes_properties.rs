//! `spark.kubernetes.*` properties, which Spark acts on only with a `k8s://` master.
//! Each is translated, ignored with a warning, or rejected.
use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::layers::{self, Layer};
use super::properties::Properties;
use super::{FieldError, ValidationReport};
use crate::unsupported_fields::{EXECUTORS_DELETED, POD_NAME_UNSUPPORTED, SCHEDULER_UNSUPPORTED};

#[derive(Default)]
pub(super) struct TranslatedProperties {
    pub driver: Vec<Layer>,
    pub executor: Vec<Layer>,
    pub driver_env: BTreeMap<String, String>,
}

/// Read when sizes and local directories are resolved.
const SIZING_PROPERTIES: &[&str] = &[
    "driver.request.cores",
    "driver.limit.cores",
    "executor.request.cores",
    "executor.limit.cores",
    "memoryOverheadFactor",
    "local.dirs.tmpfs",
];

/// Prefixes of settings that only configure Spark's own Kubernetes scheduler.
const K8S_MODE_PREFIXES: &[&str] = &[
    "allocation.",
    "submission.",
    "report.",
    "appKillPodDeletionGracePeriod",
    "apiPollingInterval",
    "enableApi",
    "enablePolling",
    "eventProcessingInterval",
    "missingPodDetectDelta",
    "checkAllContainers",
    "lostCheck.",
    "disableConfigMap",
    "configMap.maxSize",
    "trust.certificates",
    "useDriverPodIP",
    "connectionTimeout",
    "requestTimeout",
    "dynamicAllocation.",
    "podNamePrefix",
    "service.",
    "file.upload.path",
    "master",
    "context",
    "pyspark.pythonVersion",
    "resource.type",
    "submitInDriver",
    "ownPersistentVolumeClaim",
    "reusePersistentVolumeClaim",
    "waitToReusePersistentVolumeClaim",
];

/// Whether `key` is a `spark.kubernetes.*` property that has no effect, whatever its value.
pub fn is_ignored_kubernetes_property(key: &str) -> bool {
    key.strip_prefix("spark.kubernetes.").is_some_and(|key| is_k8s_mode_only(key) || explain_ignored(key).is_some())
}

/// Splits `key`, which lacks the prefix `spark.kubernetes.`, into its role and the setting.
fn split_role(key: &str) -> (Option<&str>, &str) {
    match key.strip_prefix("authenticate.").unwrap_or(key).split_once('.') {
        Some((role @ ("driver" | "executor"), setting)) => (Some(role), setting),
        _ => (None, key),
    }
}

fn is_k8s_mode_only(key: &str) -> bool {
    let is_api_credential = key.starts_with("authenticate.") && !key.ends_with(".serviceAccountName");
    is_api_credential || K8S_MODE_PREFIXES.iter().any(|prefix| split_role(key).1.starts_with(prefix))
}

/// The reason to ignore a property, if it has a warning of its own.
fn explain_ignored(key: &str) -> Option<&'static str> {
    Some(match split_role(key) {
        (None, "namespace") => "a job runs in the namespace of its object",
        (_, "scheduler.name") => SCHEDULER_UNSUPPORTED,
        (_, "pod.name") => POD_NAME_UNSUPPORTED,
        (_, "deleteOnTermination") => EXECUTORS_DELETED,
        (Some(_), "memoryOverheadFactor") => "Spark has no such property; set spec.memoryOverheadFactor",
        (None, "request.cores" | "limit.cores") => "it names no role; set coreRequest or coreLimit under one",
        (None, "kerberos.krb5.path") => "no file is uploaded; pods use the image's /etc/krb5.conf unless you mount one",
        _ => return None,
    })
}

pub(super) fn translate(properties: &Properties, report: &mut ValidationReport) -> TranslatedProperties {
    let mut translated = TranslatedProperties::default();
    let mut ignored = Vec::new();
    let mut volumes = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (key, property) in properties.list_with_prefix("spark.kubernetes.") {
        let (value, field) = (property.value.as_str(), &property.field);
        let (role, setting) = split_role(key);
        // These come first: submissions may set them, so they must never reach a pod.
        if is_k8s_mode_only(key) || (setting == "deleteOnTermination" && value == "true") {
            ignored.push(format!("spark.kubernetes.{key}"));
        } else if let Some(reason) = explain_ignored(key) {
            report.add_warning(format!("{field} is ignored: {reason}"));
        } else if let Some(name) = key.strip_prefix("driverEnv.") {
            translated.driver_env.insert(name.to_owned(), value.to_owned());
        } else if let Some(volume) = setting.strip_prefix("volumes.") {
            let [kind, name, option] = volume.splitn(3, '.').collect::<Vec<_>>()[..] else {
                report.add_error(FieldError::new(
                    field,
                    "must have the form volumes.<type>.<name>.<mount or options>.<key>",
                ));
                continue;
            };
            volumes.entry((role, kind, name)).or_default().insert(option, property);
        } else if !SIZING_PROPERTIES.contains(&key) {
            match translate_pod_setting(setting, value) {
                Ok(fragment) => translated.add(role, field, fragment),
                Err(cause) => report.add_error(FieldError::new(field, cause)),
            }
        }
    }
    for ((role, kind, name), settings) in volumes {
        let field = settings.values().next().map_or("", |property| &property.field);
        let settings = settings.iter().map(|(key, property)| (*key, property.value.as_str())).collect();
        match translate_volume(kind, name, settings) {
            Ok(fragment) => translated.add(role, field, fragment),
            Err(cause) => report.add_error(FieldError::new(field, cause)),
        }
    }
    if !ignored.is_empty() {
        report.add_warning(format!("ignored, as they matter only with a k8s:// master: {}", ignored.join(", ")));
    }
    translated
}

impl TranslatedProperties {
    /// Adds a layer to `role`, or to both roles. A shared layer is inserted first, so a role's setting overrides it.
    fn add(&mut self, role: Option<&str>, field: &str, fragment: Value) {
        for (name, layers) in [("driver", &mut self.driver), ("executor", &mut self.executor)] {
            let layer = Layer { field: field.to_owned(), fragment: fragment.clone() };
            match role {
                None => layers.insert(0, layer),
                Some(role) if role == name => layers.push(layer),
                Some(_) => {}
            }
        }
    }
}

fn translate_pod_setting(setting: &str, value: &str) -> Result<Value, &'static str> {
    if let Some(label) = setting.strip_prefix("node.selector.") {
        return Ok(json!({"spec": {"nodeSelector": {label: value}}}));
    }
    Ok(match (setting, setting.split_once('.')) {
        ("container.image", _) => layers::build_container(json!({"image": value})),
        ("container.image.pullPolicy", _) => layers::build_container(json!({"imagePullPolicy": value})),
        ("container.image.pullSecrets", _) => {
            layers::build_pull_secrets(value.split(',').map(|name| name.trim().into()))
        }
        ("serviceAccountName" | "authenticate.serviceAccountName", _) => json!({"spec": {"serviceAccountName": value}}),
        (_, Some(("label", name))) => json!({"metadata": {"labels": {name: value}}}),
        (_, Some(("annotation", name))) => json!({"metadata": {"annotations": {name: value}}}),
        (_, Some(("secrets", name))) => layers::build_secret_mount(name, value),
        (_, Some(("secretKeyRef", variable))) => {
            let (secret, key) = value.split_once(':').ok_or("must have the form <secret>:<key>")?;
            layers::build_secret_variable(variable, secret, key)
        }
        ("hadoop.configMapName", _) => return Err("not supported: set spec.hadoopConfigMap"),
        (_, Some(("kerberos", _))) => {
            return Err("not supported: mount the keytab with secrets, and set spark.kerberos.keytab and principal");
        }
        _ => return Err("not supported: describe the pod in driver.template or executor.template"),
    })
}

fn translate_volume(kind: &str, name: &str, mut settings: BTreeMap<&str, &str>) -> Result<Value, String> {
    let mut take = |key: &str| settings.remove(key);
    let mount = json!({
        "mountPath": take("mount.path").ok_or("the volume needs a mount.path")?,
        "readOnly": take("mount.readOnly").map(|flag| flag.eq_ignore_ascii_case("true")),
        "subPath": take("mount.subPath"),
        "subPathExpr": take("mount.subPathExpr"),
    });
    let source = match kind {
        "hostPath" => json!({kind: {"path": take("options.path"), "type": take("options.type")}}),
        "emptyDir" => json!({kind: {"medium": take("options.medium"), "sizeLimit": take("options.sizeLimit")}}),
        "nfs" => json!({kind: {"server": take("options.server"), "path": take("options.path")}}),
        "persistentVolumeClaim" => {
            let (class, size) = (take("options.storageClass"), take("options.sizeLimit"));
            match take("options.claimName").ok_or("the volume needs an options.claimName")? {
                // An ephemeral volume is a PersistentVolumeClaim with the lifetime of its pod.
                "OnDemand" => json!({"ephemeral": {"volumeClaimTemplate": {"spec": {
                    "accessModes": ["ReadWriteOnce"],
                    "storageClassName": class,
                    "resources": {"requests": {"storage": size.ok_or("an OnDemand claim needs options.sizeLimit")?}},
                }}}}),
                claim => json!({kind: {"claimName": claim}}),
            }
        }
        _ => return Err(format!("volumes of type {kind} are not supported here: use spec.volumes")),
    };
    match settings.keys().next() {
        Some(unknown) => Err(format!("the volume's {unknown} is not supported here: use spec.volumes")),
        None => Ok(layers::build_volume_mount(name, source, mount)),
    }
}
