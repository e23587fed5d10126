//! One role's pod template. By precedence: defaults, `template`, properties, shared fields, the role's fields.
mod volumes;

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{
    Affinity, Container, ContainerPort, EnvFromSource, EnvVar, HostAlias, Lifecycle, PodDNSConfig, PodSecurityContext,
    PodSpec, PodTemplateSpec, SecurityContext, Toleration, VolumeMount,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::layers::{self, Layer, build_container};
use super::properties::Properties;
use super::{FieldError, RoleInputs, ValidationReport, filter_empty, objects, parse_process_argument, security};
use crate::unsupported_fields::{HOST_NETWORK_UNSUPPORTED, SCHEDULER_UNSUPPORTED};
use spark_standalone_api::{SecretType, names};

/// Makes the kubelet copy the end of a failed container's log to the pod's status.
const TERMINATION_MESSAGE_POLICY: &str = "FallbackToLogsOnError";

type Labels = BTreeMap<String, String>;

struct TemplateBuilder<'a> {
    role: &'a RoleInputs<'a>,
    pod: Value,
    report: &'a mut ValidationReport,
    initial_error_count: usize,
}

pub(super) fn build_template(
    role: &RoleInputs,
    from_properties: Vec<Layer>,
    properties: &Properties,
    report: &mut ValidationReport,
) -> PodTemplateSpec {
    let initial_error_count = report.count_errors();
    let mut builder = TemplateBuilder { role, pod: json!({}), report, initial_error_count };
    builder.add_defaults(properties);
    let template_sidecars = builder.add_template();
    for Layer { field, fragment } in from_properties {
        builder.add_checked(&field, fragment);
    }
    builder.add_shared_fields();
    builder.add_kubernetes_fields(template_sidecars);
    builder.add_shorthands();
    builder.add_mounted_volumes();
    builder.add_local_directories(properties);
    builder.add_temporary_directory();
    builder.finish()
}

impl TemplateBuilder<'_> {
    fn add(&mut self, fragment: Value) {
        layers::merge_layer(&mut self.pod, fragment);
    }

    /// False if a field was invalid and was omitted. A missing volume or image is then not reported as an error.
    fn has_all_fields(&self) -> bool {
        self.report.count_errors() == self.initial_error_count
    }

    /// Validates and adds a fragment that was generated from `field`. An error names only `field`.
    fn add_checked(&mut self, field: &str, fragment: Value) {
        let fragment = objects::parse_object::<PodTemplateSpec>(field, "", fragment, &mut ValidationReport::default());
        let mut fragment = self.report.unwrap_or_record(fragment.map_err(|error| FieldError::new(field, error.cause)));
        if let Some(name) = fragment.pointer_mut("/spec/containers/0/name") {
            *name = Value::Null;
        }
        self.add(fragment);
    }

    /// Reads one of the role's fields that holds a Kubernetes `T`. An absent one is null.
    fn read_field<T: DeserializeOwned + Serialize>(&mut self, role: &Value, name: &str) -> Value {
        self.read_object::<Option<T>>(&self.role.format_path(name), name, role[name].clone())
    }

    /// [`objects::parse_object`], with null in place of an invalid value.
    fn read_object<T: DeserializeOwned + Serialize>(&mut self, field: &str, name: &str, value: Value) -> Value {
        let result = objects::parse_object::<T>(field, name, value, self.report);
        self.report.unwrap_or_record(result)
    }

    fn add_defaults(&mut self, properties: &Properties) {
        let RoleInputs { defaults, job, labels, .. } = self.role;
        // As in Spark, executors fall back on the driver's account.
        let account = filter_empty(&job.driver.service_account)
            .or(properties.get("spark.kubernetes.authenticate.driver.serviceAccountName"))
            .or(filter_empty(&defaults.service_account));
        // A label of an apply set would make `kubectl apply --prune` delete the pod.
        let copied = labels.iter().filter(|(key, _)| !is_reserved(key) && !key.starts_with("applyset.kubernetes.io/"));
        self.add(json!({
            "metadata": {"labels": copied.collect::<BTreeMap<_, _>>()},
            "spec": {
                "automountServiceAccountToken": false,
                "enableServiceLinks": false,
                "serviceAccountName": account,
                "containers": [{
                    "image": filter_empty(&defaults.image),
                    "imagePullPolicy": filter_empty(&defaults.image_pull_policy),
                    "terminationMessagePolicy": TERMINATION_MESSAGE_POLICY,
                }],
            },
        }));
        let secrets = defaults.image_pull_secrets.iter().map(|secret| secret.0.clone());
        self.add_checked("jobDefaults.imagePullSecrets", layers::build_pull_secrets(secrets));
    }

    /// Returns the template's sidecars, which must come after every init container.
    fn add_template(&mut self) -> Value {
        let mut template =
            self.read_field::<PodTemplateSpec>(&json!({"template": self.role.spec.template}), "template");
        let field = self.role.format_path("template.spec");
        let metadata = template["metadata"].as_object().into_iter().flat_map(|metadata| metadata.keys());
        for key in metadata.filter(|key| !["labels", "annotations"].contains(&key.as_str())) {
            let field = self.role.format_path("template.metadata");
            self.report.add_warning(format!("{field}.{key} is ignored: only labels and annotations reach the pod"));
        }
        let spec = &mut template["spec"];
        // Kubernetes ignores the deprecated `serviceAccount` if `serviceAccountName` is set, as a default would.
        if spec["serviceAccountName"].is_null() {
            spec["serviceAccountName"] = spec["serviceAccount"].take();
        }
        if spec["schedulerName"].take().as_str().is_some_and(|name| name != "default-scheduler") {
            self.report.add_warning(format!("{field}.schedulerName is ignored: {SCHEDULER_UNSUPPORTED}"));
        }
        for (key, allowed, cause) in [
            ("nodeName", json!(""), SCHEDULER_UNSUPPORTED),
            ("hostNetwork", json!(false), HOST_NETWORK_UNSUPPORTED),
            ("restartPolicy", json!("Never"), "the operator relaunches pods itself; set spec.restartPolicy"),
            ("resources", json!({}), "not supported: size the pod with cores and memory"),
        ] {
            if !spec[key].is_null() && spec[key] != allowed {
                self.report.add_error(FieldError::new(format!("{field}.{key}"), cause));
            }
        }
        // As in Spark, the first container is Spark's unless one has Spark's name.
        let mut sidecars = spec["containers"].take().as_array().cloned().unwrap_or_default();
        let index = sidecars.iter().position(|container| container["name"] == self.role.container).unwrap_or(0);
        if index < sidecars.len() {
            let spark = sidecars.remove(index);
            for key in ["command", "args"].into_iter().filter(|key| !spark[key].is_null()) {
                let cause = "the operator starts Spark in this container; use arguments, initContainers or sidecars";
                self.report.add_error(FieldError::new(format!("{field}.containers[{index}].{key}"), cause));
            }
            spec["containers"] = json!([spark]);
        }
        self.add(template);
        sidecars.into()
    }

    fn add_shared_fields(&mut self) {
        let job = self.role.job;
        self.add(build_container(
            json!({"image": filter_empty(&job.image), "imagePullPolicy": filter_empty(&job.image_pull_policy)}),
        ));
        let selector = json!(job.node_selector);
        let selector = self.read_object::<Labels>("spec.nodeSelector", "nodeSelector", selector);
        self.add(json!({"spec": {"nodeSelector": selector}}));
        for (config_map, variable, path) in [
            (&job.spark_config_map, "SPARK_CONF_DIR", "/etc/spark/conf"),
            (&job.hadoop_config_map, "HADOOP_CONF_DIR", "/etc/hadoop/conf"),
        ] {
            if let Some(config_map) = filter_empty(config_map) {
                self.add(layers::build_config_map_mount(config_map, path));
                self.add(layers::build_variable(variable, path));
            }
        }
        let secrets = job.image_pull_secrets.iter().map(|secret| secret.0.clone());
        self.add_checked("spec.imagePullSecrets", layers::build_pull_secrets(secrets));
    }

    /// The fields that a pod or container has too.
    fn add_kubernetes_fields(&mut self, template_sidecars: Value) {
        let spec = self.role.spec;
        let role = &json!(spec);
        let fragment = json!({
            "metadata": {
                "labels": self.read_field::<Labels>(role, "labels"),
                "annotations": self.read_field::<Labels>(role, "annotations"),
            },
            "spec": {
                "serviceAccountName": filter_empty(&spec.service_account),
                "priorityClassName": filter_empty(&spec.priority_class_name),
                "terminationGracePeriodSeconds": spec.termination_grace_period_seconds,
                "shareProcessNamespace": spec.share_process_namespace,
                "nodeSelector": self.read_field::<Labels>(role, "nodeSelector"),
                "affinity": self.read_field::<Affinity>(role, "affinity"),
                "tolerations": self.read_field::<Vec<Toleration>>(role, "tolerations"),
                "securityContext": self.read_field::<PodSecurityContext>(role, "podSecurityContext"),
                "hostAliases": self.read_field::<Vec<HostAlias>>(role, "hostAliases"),
                "dnsConfig": self.read_field::<PodDNSConfig>(role, "dnsConfig"),
                "initContainers": self.read_field::<Vec<Container>>(role, "initContainers"),
            },
        });
        self.add(fragment);
        let fragment = build_container(json!({
            "image": filter_empty(&spec.image),
            "env": self.read_field::<Vec<EnvVar>>(role, "env"),
            "envFrom": self.read_field::<Vec<EnvFromSource>>(role, "envFrom"),
            "volumeMounts": self.read_field::<Vec<VolumeMount>>(role, "volumeMounts"),
            "securityContext": self.read_field::<SecurityContext>(role, "securityContext"),
            "lifecycle": self.read_field::<Lifecycle>(role, "lifecycle"),
            "ports": self.read_field::<Vec<ContainerPort>>(role, "ports"),
        }));
        self.add(fragment);
        let sidecars = self.read_field::<Vec<Container>>(role, "sidecars");
        self.add(build_native_sidecars(template_sidecars));
        self.add(build_native_sidecars(sidecars));
    }

    fn add_shorthands(&mut self) {
        let spec = self.role.spec;
        for (name, value) in &spec.env_vars {
            let value = self
                .report
                .unwrap_or_record(parse_process_argument(&self.role.format_path(&format!("envVars.{name}")), value));
            self.add(layers::build_variable(name, &value));
        }
        for (name, secret) in &spec.env_secret_key_refs {
            self.add(layers::build_secret_variable(name, &secret.name, &secret.key));
        }
        for config_map in &spec.config_maps {
            self.add(layers::build_config_map_mount(&config_map.name, &config_map.path));
        }
        for secret in &spec.secrets {
            self.add(layers::build_secret_mount(&secret.name, &secret.path));
            let (variable, file) = match secret.secret_type {
                Some(SecretType::GcpServiceAccount) => ("GOOGLE_APPLICATION_CREDENTIALS", "key.json"),
                Some(SecretType::HadoopDelegationToken) => ("HADOOP_TOKEN_FILE_LOCATION", "hadoop.token"),
                Some(SecretType::Generic) | None => continue,
            };
            self.add(layers::build_variable(variable, &format!("{}/{file}", secret.path.trim_end_matches('/'))));
        }
    }

    fn finish(mut self) -> PodTemplateSpec {
        let role = self.role;
        let field = format!("spec.{}", role.name);
        self.add(build_container(json!({"name": role.container})));
        let pod = objects::parse_object::<PodTemplateSpec>(&field, "", self.pod.take(), self.report);
        let pod = pod.and_then(|pod| serde_json::from_value(pod).map_err(|cause| FieldError::new(&field, cause)));
        let mut pod: PodTemplateSpec = self.report.unwrap_or_record(pod);
        let metadata = pod.metadata.take().unwrap_or_default();
        let mut remove_reserved = |mut entries: Labels| {
            for (key, _) in entries.extract_if(.., |key, _| is_reserved(key)) {
                self.report.add_warning(format!("{field}: {key} is ignored, as only the operator may set it"));
            }
            entries
        };
        let filtered = pod.metadata.get_or_insert_default();
        filtered.labels = metadata.labels.map(&mut remove_reserved);
        filtered.annotations = metadata.annotations.map(&mut remove_reserved);
        let spec = pod.spec.get_or_insert_default();
        if self.has_all_fields() && spec.containers.iter().any(|spark| filter_empty(&spark.image).is_none()) {
            self.report.add_error(FieldError::new("spec.image", "is required, as the operator has no default image"));
        }
        check_containers(&field, spec, self.report);
        for container in spec.init_containers.iter_mut().flatten() {
            container.termination_message_policy.get_or_insert_with(|| TERMINATION_MESSAGE_POLICY.to_owned());
        }
        security::apply_restricted_defaults(spec, role.defaults);
        pod
    }
}

fn check_containers(field: &str, pod: &PodSpec, report: &mut ValidationReport) {
    for container in pod.init_containers.iter().flatten() {
        if container.name.is_empty() || filter_empty(&container.image).is_none() {
            report.add_error(FieldError::new(
                field,
                format!("the container {:?} needs a name and an image", container.name),
            ));
        }
    }
    let volumes = pod.volumes.iter().flatten().map(|volume| volume.name.as_str());
    for name in volumes.filter(|name| [names::LAUNCH_VOLUME, names::SCRATCH_VOLUME].contains(name)) {
        report.add_error(FieldError::new(field, format!("the volume name {name} is the operator's; choose another")));
    }
}

/// Init containers that keep running. Unlike plain containers, they stop when Spark does.
fn build_native_sidecars(containers: Value) -> Value {
    let restarted = list_items(&containers).cloned().map(|mut container| {
        container["restartPolicy"] = "Always".into();
        container
    });
    json!({"spec": {"initContainers": restarted.collect::<Value>()}})
}

fn list_items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn is_reserved(key: &str) -> bool {
    key.starts_with(names::PREFIX) || [names::ROLE_LABEL, names::EXECUTOR_ID_LABEL].contains(&key)
}
