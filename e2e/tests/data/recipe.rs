//! Loads the manifests of `docs/data-stacks.md`.

use e2e::{Fields, Manifest, project_file};

/// Returns the YAML block whose `metadata.name` is `name`.
pub fn load_recipe(name: &str) -> Manifest {
    let page = std::fs::read_to_string(project_file("docs/data-stacks.md")).expect("docs/data-stacks.md");
    page.split("```")
        .filter_map(|block| block.strip_prefix("yaml\n"))
        .map(|yaml| Manifest(serde_yaml::from_str(yaml).expect("valid YAML in docs/data-stacks.md")))
        .find(|manifest| manifest.0.text("metadata.name") == name)
        .unwrap_or_else(|| panic!("docs/data-stacks.md has no manifest named {name}"))
}
