//! Writes one file for each CustomResourceDefinition into a directory, and the API reference if a file is named for it.
mod reference;

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let mut paths = env::args_os().skip(1).map(PathBuf::from);
    let output_directory = paths.next().ok_or("usage: crdgen DIR [REFERENCE]")?;
    fs::create_dir_all(&output_directory)?;
    let mut crds = Vec::new();
    for (name, yaml) in spark_standalone_job_config::crd::render_crds()? {
        crds.push(serde_yaml::from_str(&yaml)?);
        fs::write(
            output_directory.join(name),
            format!("# Generated from operator/api by crdgen. Do not edit.\n{yaml}"),
        )?;
    }
    if let Some(page) = paths.next() {
        fs::write(page, reference::render_markdown(&crds).ok_or("a job's CRD is missing")?)?;
    }
    Ok(())
}
