//! The administrator's defaults for settings that a job omits.
use std::collections::BTreeMap;

use serde::Deserialize;

use spark_standalone_api::Scalar;

/// The chart's `jobDefaults`, or one entry of its `namespaceDefaults`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Defaults {
    pub image: Option<String>,
    /// Images for Spark's own clients, by the start of their Spark version, such as `3.5`.
    pub images: BTreeMap<String, String>,
    /// Other images that Spark's own clients may name. A trailing `*` makes an entry a prefix.
    pub allowed_images: Option<Vec<String>>,
    pub image_pull_policy: Option<String>,
    /// Each a name or `{name: ...}`.
    pub image_pull_secrets: Vec<Scalar>,
    pub service_account: Option<String>,
    /// The CPU that a pod requests for each Spark core. Absent means 1.
    pub core_request: Option<Scalar>,
    pub spark_conf: BTreeMap<String, Scalar>,
    /// Turns event logs on, and sends them here.
    pub event_log_dir: Option<String>,
    /// The upper limit of `spark.cores.max` for Spark's own clients. 0 means none.
    pub client_max_cores: Option<u32>,
    /// Leave `runAsUser` unset, for platforms such as OpenShift that assign one and refuse any other.
    pub platform_assigns_user: bool,
}

impl Defaults {
    /// These defaults, with unset fields taken from `base`. Maps merge by key; a list replaces the other.
    pub fn merge_with_base(&self, base: &Defaults) -> Defaults {
        let (own, base) = (self.clone(), base.clone());
        let pull_secrets = Some(own.image_pull_secrets).filter(|secrets| !secrets.is_empty());
        Defaults {
            image: own.image.filter(|image| !image.is_empty()).or(base.image),
            images: base.images.into_iter().chain(own.images).collect(),
            allowed_images: own.allowed_images.or(base.allowed_images),
            image_pull_policy: own.image_pull_policy.or(base.image_pull_policy),
            image_pull_secrets: pull_secrets.unwrap_or(base.image_pull_secrets),
            service_account: own.service_account.or(base.service_account),
            core_request: own.core_request.or(base.core_request),
            spark_conf: base.spark_conf.into_iter().chain(own.spark_conf).collect(),
            event_log_dir: own.event_log_dir.or(base.event_log_dir),
            client_max_cores: own.client_max_cores.or(base.client_max_cores),
            platform_assigns_user: own.platform_assigns_user || base.platform_assigns_user,
        }
    }

    /// `sparkConf`, and the properties that `eventLogDir` implies.
    pub fn properties(&self) -> BTreeMap<String, Scalar> {
        let mut properties = self.spark_conf.clone();
        if let Some(dir) = self.event_log_dir.as_deref().filter(|dir| !dir.is_empty()) {
            properties.entry("spark.eventLog.enabled".into()).or_insert("true".into());
            properties.insert("spark.eventLog.dir".into(), dir.into());
        }
        properties
    }

    /// Rejects an image that a client may not name.
    pub fn check_image(&self, image: &str) -> Result<(), String> {
        let matches = |entry: &String| entry.strip_suffix('*').map_or(entry == image, |start| image.starts_with(start));
        let mut own = self.image.iter().chain(self.images.values());
        if own.any(|own| own == image) || self.allowed_images.iter().flatten().any(matches) {
            return Ok(());
        }
        Err(format!(
            "the image {image} is not allowed in this namespace; ask for it to be added to jobDefaults.allowedImages"
        ))
    }

    /// The image for a client that names none. Its version may be partial, such as `4`, or empty if it is unknown.
    pub fn select_image(&self, spark_version: &str) -> Result<&str, String> {
        let images = || self.images.iter().filter(|(_, image)| !image.is_empty());
        // Prefixes of one version sort by length, so the last is the longest.
        if let Some((_, image)) = images().rfind(|(key, _)| is_in_series(spark_version, key)) {
            return Ok(image);
        }
        let general = self.image.as_deref().filter(|image| !image.is_empty());
        let find_series_image = || Some(images().rfind(|(key, _)| is_in_series(key, spark_version))?.1.as_str());
        general.filter(|image| !is_other_spark_version(image, spark_version)).or_else(find_series_image).ok_or_else(
            || {
                let default =
                    general.map_or("there is no default image".into(), |it| format!("the default image is {it}"));
                format!(
                    "the client's Spark version is {spark_version}, but {default}; \
                 ask for an image of that version to be added to jobDefaults.images"
                )
            },
        )
    }
}

/// Whether `version` is `series` or one of its releases: 4.1.2 is within 4.1, and 4.10 is not.
fn is_in_series(version: &str, series: &str) -> bool {
    version.strip_prefix(series).is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
        && !series.is_empty()
}

/// Whether `image` is named like an official one and tagged with another series. Other tags are not Spark versions.
fn is_other_spark_version(image: &str, spark_version: &str) -> bool {
    let name_and_tag = image.split('@').next().and_then(|image| image.rsplit('/').next()?.split_once(':'));
    let Some(("spark" | "spark-py" | "spark-r" | "pyspark", tag)) = name_and_tag else { return false };
    let tagged = parse_major_minor(tag.trim_start_matches('v'));
    matches!(tagged[..], [3..=9, _])
        && tagged.iter().zip(parse_major_minor(spark_version)).any(|(tagged, requested)| *tagged != requested)
}

/// The major and minor numbers, as far as the text has them.
fn parse_major_minor(version: &str) -> Vec<u32> {
    version.split(['.', '-', '_']).take(2).map_while(|number| number.parse().ok()).collect()
}
