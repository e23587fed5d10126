//! The volumes of one role's pod: those that it mounts, and the directories that Spark must be able to write.
use k8s_openapi::api::core::v1::Volume;
use serde_json::{Value, json};

use super::{TemplateBuilder, list_items};
use crate::resolve::properties::Properties;
use crate::resolve::{FieldError, layers};

impl TemplateBuilder<'_> {
    /// A role gets only the volumes that it mounts, so that one role's claim does not constrain the other's placement.
    pub(super) fn add_mounted_volumes(&mut self) {
        let shared = json!(self.role.job.volumes);
        let shared = self.read_object::<Vec<Volume>>("spec.volumes", "volumes", shared);
        let has_all_volumes = self.has_all_fields();
        let spec = self.pod["spec"].clone();
        let containers = list_items(&spec["containers"]).chain(list_items(&spec["initContainers"]));
        for mount in containers.flat_map(|it| list_items(&it["volumeMounts"]).chain(list_items(&it["volumeDevices"]))) {
            let is_mounted = |volume: &&Value| volume["name"] == mount["name"];
            match list_items(&shared).chain(list_items(&spec["volumes"])).find(is_mounted) {
                Some(volume) => self.add(json!({"spec": {"volumes": [volume]}})),
                None if has_all_volumes => {
                    let cause = format!("has no volume named {}, which the {} mounts", mount["name"], self.role.name);
                    self.report.add_error(FieldError::new("spec.volumes", cause));
                }
                None => {}
            }
        }
    }

    /// Points Spark at the `spark-local-dir-*` volumes, which are created if the job has none.
    pub(super) fn add_local_directories(&mut self, properties: &Properties) {
        const PREFIX: &str = "spark-local-dir-";
        let spark = self.pod["spec"]["containers"][0].clone();
        if list_items(&spark["env"]).any(|variable| variable["name"] == "SPARK_LOCAL_DIRS") {
            return;
        }
        let mounts = || list_items(&spark["volumeMounts"]);
        let scratch = mounts().filter(|mount| mount["name"].as_str().is_some_and(|name| name.starts_with(PREFIX)));
        let mut paths: Vec<_> = scratch.filter_map(|mount| mount["mountPath"].as_str()).collect();
        if paths.is_empty() {
            paths = properties.get("spark.local.dir").unwrap_or("/var/data/spark-local").split(',').collect();
            let medium = self
                .report
                .unwrap_or_record(properties.parse_bool("spark.kubernetes.local.dirs.tmpfs"))
                .then_some("Memory");
            let mounted = || mounts().filter_map(|mount| mount["mountPath"].as_str());
            let unmounted_paths =
                paths.iter().filter(|path| !mounted().any(|mount| std::path::Path::new(path).starts_with(mount)));
            for (number, path) in (1..).zip(unmounted_paths) {
                let source = json!({"emptyDir": {"medium": medium}});
                self.add(layers::build_volume_mount(&format!("{PREFIX}{number}"), source, json!({"mountPath": path})));
            }
        }
        self.add(layers::build_variable("SPARK_LOCAL_DIRS", &paths.join(",")));
    }

    /// The JVM and Spark's downloads need /tmp, also where the image is read-only.
    pub(super) fn add_temporary_directory(&mut self) {
        let spark = &self.pod["spec"]["containers"][0];
        let is_tmp = |mount: &Value| mount["mountPath"] == "/tmp" || mount["mountPath"] == "/tmp/";
        if spark["securityContext"]["readOnlyRootFilesystem"] == true && !list_items(&spark["volumeMounts"]).any(is_tmp)
        {
            self.add(layers::build_volume_mount(
                "spark-standalone-tmp",
                json!({"emptyDir": {}}),
                json!({"mountPath": "/tmp"}),
            ));
        }
    }
}
