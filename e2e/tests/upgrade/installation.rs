//! Switches the Helm release between the released commit and the working tree.

use std::path::PathBuf;
use std::process::Command;

use e2e::command::{must, run};
use e2e::{Fields, Undo, Value, json, operator, project_file};

const HELM_RELEASE: &str = "spark-standalone-operator";
/// Each rollout builds the CDS archives again, if they are enabled.
const WAIT_OPTIONS: [&str; 2] = ["--wait", "--timeout=10m"];

/// Dropping it installs the working tree with the values that were installed before, also after a failure.
pub struct Installation {
    release_tag: String,
    working_tree_tag: String,
    _restoration: Undo,
}

impl Installation {
    pub fn install_release() -> Self {
        let build_release = project_file("e2e/tests/upgrade/build-release");
        let release_directory = PathBuf::from(must(run(&mut Command::new(build_release), "")).trim());
        let release_tag = import_image(release_directory.join("spark-standalone"));
        let working_tree_tag = import_image(find_program("spark-standalone"));
        assert_ne!(release_tag, working_tree_tag, "the released program is identical to the working tree's");

        let mut values: Value = run_helm(&["get", "values", HELM_RELEASE, "--output=json"], "").parse().expect("JSON");
        values["image"]["tag"] = json!(working_tree_tag);
        let has_archives = values.at("archives.enabled").as_bool().unwrap_or(true);
        let restoration = Undo::new(move || {
            upgrade_chart(get_working_tree_chart(), &["--reset-values", "--values=-"], &values.to_string());
        });
        let installation = Self { release_tag, working_tree_tag, _restoration: restoration };

        let values_option = format!("--values={}", release_directory.join("values.yaml").display());
        let overrides = format!("--set=image.tag={},archives.enabled={has_archives}", installation.release_tag);
        upgrade_chart(release_directory.join("chart"), &["--reset-values", &values_option, &overrides], "");
        assert_replicas_run(&installation.release_tag);
        installation
    }

    /// Upgrades to the working tree as docs/maintenance.md describes, with one of Helm's options for reusing values.
    pub fn upgrade_with(&self, values_options: &[&str]) {
        let tag_option = format!("--set=image.tag={}", self.working_tree_tag);
        upgrade_chart(get_working_tree_chart(), &[values_options, &[&tag_option]].concat(), "");
        assert_replicas_run(&self.working_tree_tag);
    }

    pub fn roll_back(&self) {
        run_helm(&[&["rollback", HELM_RELEASE], &WAIT_OPTIONS[..]].concat(), "");
        operator::settle();
        assert_replicas_run(&self.release_tag);
    }
}

fn get_working_tree_chart() -> PathBuf {
    project_file("charts/spark-standalone-operator")
}

/// `e2e/cluster exec` puts the working tree's programs first in `PATH`.
fn find_program(name: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let program = std::env::split_paths(&path).map(|directory| directory.join(name)).find(|file| file.is_file());
    program.unwrap_or_else(|| panic!("{name} is not in PATH: run `make e2e SUITES=upgrade`"))
}

/// Returns the image's tag.
fn import_image(program: PathBuf) -> String {
    must(run(Command::new(project_file("e2e/cluster")).arg("operator-image").arg(program), "")).trim().to_owned()
}

fn run_helm(arguments: &[&str], stdin: &str) -> String {
    must(run(Command::new("helm").args(arguments).args(["--namespace", operator::NAMESPACE]), stdin))
}

fn upgrade_chart(chart: PathBuf, options: &[&str], stdin: &str) {
    run_helm(&[&["upgrade", HELM_RELEASE, &chart.to_string_lossy()], &WAIT_OPTIONS[..], options].concat(), stdin);
    operator::settle();
}

#[track_caller]
fn assert_replicas_run(expected_tag: &str) {
    for replica in operator::replicas() {
        assert!(replica.image().ends_with(&format!(":{expected_tag}")), "{replica:?} runs {}", replica.image());
        assert_eq!(replica.restarts(), 0, "{replica:?}");
    }
}
