//! Resolves the spec that a run starts with, and keeps it in memory.

use std::collections::BTreeMap;

use serde_json::json;
use spark_standalone_api::stored::{CLIENT_SPEC_HASH, DecodeError, FormatVersion, ResolvedSpec, compute_spec_hash};
use spark_standalone_api::{DeployMode, JobSpec, names};

use crate::compressed::Compressed;
use crate::defaults::Defaults;
use crate::resolve::{InvalidSpec, resolve};
use crate::summary::{JobDescription, summarize_spec};

/// `name` and `labels` are those of the job's object. `master` is `None` for the operator's Master.
pub fn resolve_run(
    name: &str,
    labels: &BTreeMap<String, String>,
    spec: &JobSpec,
    master: Option<&str>,
    deploy_mode: DeployMode,
    defaults: &Defaults,
) -> Result<ResolvedSpec, InvalidSpec> {
    let mut plan = resolve(name, labels, spec, master, defaults)?;
    if labels.contains_key(names::ORIGIN_LABEL) {
        plan.keep_spark_defaults();
    }
    let hash = match deploy_mode {
        DeployMode::Cluster => compute_spec_hash(spec, master),
        DeployMode::Client => CLIENT_SPEC_HASH.to_owned(),
    };
    Ok(ResolvedSpec { version: FormatVersion, hash, plan, summary: summarize_spec(spec) })
}

/// A [`ResolvedSpec`] takes over ten times the memory of its deflated JSON, so it is decompressed for each use. The
/// parts that every status write reads are kept uncompressed.
#[derive(Debug, Default, PartialEq)]
pub struct CompressedSpec {
    pub description: JobDescription,
    pub warnings: Vec<String>,
    summary_json: Box<str>,
    compressed: Compressed<ResolvedSpec>,
}

impl CompressedSpec {
    pub fn new(spec: &ResolvedSpec) -> Self {
        Self {
            description: JobDescription::new(spec),
            warnings: spec.plan.warnings.clone(),
            summary_json: json!(spec.summary).to_string().into(),
            compressed: Compressed::new(spec),
        }
    }

    pub fn decompress(&self) -> Result<ResolvedSpec, DecodeError> {
        self.compressed.decompress()
    }

    /// The companion's spec.
    pub fn summary_json(&self) -> &str {
        &self.summary_json
    }
}
