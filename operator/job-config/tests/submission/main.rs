//! The jobs that Spark's own clients get, and the defaults that govern them.
mod client;
mod cluster;
mod defaults;

use spark_standalone_job_config::Defaults;

/// `yaml` over an install whose image is Spark 4.3.
fn parse_defaults(yaml: &str) -> Defaults {
    let base = Defaults { image: Some("apache/spark:4.3.0".into()), ..Defaults::default() };
    serde_yaml::from_str::<Defaults>(yaml).unwrap().merge_with_base(&base)
}
