//! Completes a role's pod template with what drivers and executors have in common.
use k8s_openapi::api::core::v1::{
    Container, EnvVar, EnvVarSource, KeyToPath, ObjectFieldSelector, Pod, PodSpec, SecretKeySelector,
    SecretVolumeSource, Volume, VolumeMount,
};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use serde_json::json;
use spark_standalone_api::names;
use spark_standalone_api::stored::secret::SecretFile;
use spark_standalone_api::stored::{ExecutorMetadata, ExecutorSize, Plan, PodMetadata, RolePlan};
use spark_standalone_launch_protocol::{ArchiveMiss, AttemptId, ExecutorConfig, PodConfig, RoleConfig, variables};

use super::bootstrap::build_bootstrap_command;
use super::context::PodContext;
use super::maps::{insert_defaults, insert_entries};
use super::secret::LaunchFile;
use super::{mesh, node_selection};
use crate::scheduling::{add_default_node_selection, add_spark_labels};

/// The parameters in which the pods of the two roles differ.
pub(super) struct PodBuilder<'a> {
    pub role_plan: &'a RolePlan,
    pub role_config: RoleConfig,
    pub pod_name: String,
    pub cores: u32,
    pub size: &'a ExecutorSize,
    pub devices: Vec<(String, i64)>,
    /// The entries of the job's Secret to mount.
    pub files: &'a [LaunchFile],
    pub auth_variable: Option<EnvVar>,
}

impl PodBuilder<'_> {
    pub fn build(self, plan: &Plan, context: &PodContext) -> Pod {
        let template = self.role_plan.template.clone();
        let mut metadata = template.metadata.unwrap_or_default();
        metadata.name = Some(self.pod_name.clone());
        metadata.namespace = Some(context.namespace.clone());
        metadata.owner_references = Some(vec![context.owner.clone()]);
        let pod_metadata = self.build_metadata(context);
        pod_metadata.write_to(&mut metadata, &context.job_name);
        add_spark_labels(&mut metadata, plan, &context.job_name, &pod_metadata);
        // Karpenter's default consolidation would evict a running pod, and with it a job or its shuffle files.
        insert_defaults(&mut metadata.annotations, [("karpenter.sh/do-not-disrupt", "true".to_owned())]);

        let mut spec = template.spec.unwrap_or_default();
        spec.restart_policy = Some("Never".into());
        self.add_volumes(&mut spec, context);
        if let Some(spark) = spec.containers.first_mut() {
            spark.command = Some(build_bootstrap_command(context).iter().map(|word| escape_expansion(word)).collect());
            self.set_resources(spark);
            self.set_environment(spark, plan, context);
        }
        node_selection::pin_to_node(&mut spec, &context.node);
        add_default_node_selection(&mut spec, self.size);
        let mut pod = Pod { metadata, spec: Some(spec), status: None };
        mesh::add_istio_annotations(&mut pod, plan, pod_metadata.role());
        pod
    }

    fn build_metadata<'a>(&'a self, context: &'a PodContext) -> PodMetadata<'a> {
        let executor = match &self.role_config {
            RoleConfig::Driver(_) => None,
            RoleConfig::Executor(ExecutorConfig { id, profile, app_id, .. }) => {
                Some(ExecutorMetadata { id: *id, profile_id: *profile, application_id: app_id.as_deref() })
            }
        };
        let PodContext { job_uid, driver_pod_sequence, node, .. } = context;
        PodMetadata { job_uid, driver_pod_sequence: *driver_pod_sequence, node, cores: self.cores, executor }
    }

    fn add_volumes(&self, pod: &mut PodSpec, context: &PodContext) {
        let mut mount_volume = |volume: Volume, path: &str| {
            let (name, read_only) = (volume.name.clone(), volume.secret.as_ref().map(|_| true));
            if let Some(spark) = pod.containers.first_mut() {
                let mount = VolumeMount { name, mount_path: path.into(), read_only, ..Default::default() };
                spark.volume_mounts.get_or_insert_default().push(mount);
            }
            pod.volumes.get_or_insert_default().push(volume);
        };
        if !self.files.is_empty() {
            let items = self.files.iter().map(|(entry, file_name)| KeyToPath {
                key: entry.format_key(context.driver_pod_sequence),
                path: (*file_name).into(),
                mode: None,
            });
            let secret_name = Some(context.secret_name.clone());
            let secret = Some(SecretVolumeSource { secret_name, items: Some(items.collect()), ..Default::default() });
            mount_volume(Volume { name: names::LAUNCH_VOLUME.into(), secret, ..Default::default() }, names::LAUNCH_DIR);
        }
        let empty_dir = Some(Default::default());
        mount_volume(
            Volume { name: names::SCRATCH_VOLUME.into(), empty_dir, ..Default::default() },
            names::SCRATCH_DIR,
        );
    }

    fn set_resources(&self, spark: &mut Container) {
        let cpu = |millis: u64| ("cpu", Quantity(format!("{millis}m")));
        let memory = |mib: u64| ("memory", Quantity(format!("{mib}Mi")));
        let devices = || self.size.extended.iter().map(|(name, count)| (name.as_str(), Quantity(count.to_string())));
        let resources = spark.resources.get_or_insert_default();
        let requests = [cpu(self.role_plan.cpu_request_millis(self.cores)), memory(self.size.memory_mb)];
        insert_entries(&mut resources.requests, devices().chain(requests));
        let memory_limit = memory(self.size.memory_mb.max(self.role_plan.memory_limit_mb.unwrap_or(0)));
        let cpu_limit = self.role_plan.limit_millis.map(cpu);
        insert_entries(&mut resources.limits, devices().chain([memory_limit]).chain(cpu_limit));
    }

    fn set_environment(&self, spark: &mut Container, plan: &Plan, context: &PodContext) {
        let config = self.build_config(spark.image.as_deref().unwrap_or_default(), plan, context);
        let mut reserved = vec![
            build_variable(variables::CONFIG, &json!(config).to_string()),
            build_field_variable(variables::POD_IP, "status.podIP"),
            build_field_variable(variables::POD_UID, "metadata.uid"),
            build_field_variable(variables::NODE_NAME, "spec.nodeName"),
        ];
        reserved.extend(self.auth_variable.clone());
        let env = spark.env.get_or_insert_default();
        env.retain(|variable| reserved.iter().all(|reserved| reserved.name != variable.name));
        env.extend(reserved);
        // Overrides the image's value, since Spark reads site files from that directory too.
        if plan.own_hadoop_conf && env.iter().all(|variable| variable.name != "YARN_CONF_DIR") {
            env.push(build_variable("YARN_CONF_DIR", ""));
        }
    }

    fn build_config(&self, image: &str, plan: &Plan, context: &PodContext) -> PodConfig {
        let worker = context.worker.as_ref().ok_or(ArchiveMiss::NotServed);
        PodConfig {
            master: context.launcher.master.clone(),
            attempt: AttemptId {
                namespace: context.namespace.clone(),
                job_uid: context.job_uid.clone(),
                driver_pod_sequence: context.driver_pod_sequence,
            },
            launch_directory: names::LAUNCH_DIR.into(),
            scratch_directory: names::SCRATCH_DIR.into(),
            has_hadoop_config: plan.own_hadoop_conf,
            heap_mb: self.size.heap_mb,
            devices: self.devices.clone(),
            archive_index: worker.and_then(|worker| worker.find_archive_index(image)),
            reports_archive_misses: context.launcher.archives_enabled,
            role: self.role_config.clone(),
        }
    }
}

/// Protects `text` from the kubelet's expansion of `$(NAME)` and `$$`.
fn escape_expansion(text: &str) -> String {
    text.replace('$', "$$")
}

fn build_variable(name: &str, value: &str) -> EnvVar {
    EnvVar { name: name.into(), value: Some(escape_expansion(value)), value_from: None }
}

fn build_field_variable(name: &str, field_path: &str) -> EnvVar {
    let field_ref = Some(ObjectFieldSelector { field_path: field_path.into(), api_version: None });
    EnvVar { name: name.into(), value: None, value_from: Some(EnvVarSource { field_ref, ..Default::default() }) }
}

pub(super) fn build_auth_variable(context: &PodContext, is_optional: bool) -> EnvVar {
    let key = SecretFile::Auth.format_key(context.driver_pod_sequence);
    let selector = SecretKeySelector { name: context.secret_name.clone(), key, optional: Some(is_optional) };
    let source = EnvVarSource { secret_key_ref: Some(selector), ..Default::default() };
    EnvVar { name: variables::AUTH_SECRET.into(), value: None, value_from: Some(source) }
}
