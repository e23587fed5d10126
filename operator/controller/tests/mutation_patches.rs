//! `run-mutation-tests` is too slow for every build, so this checks that its patches still match the code.

use std::path::Path;
use std::process::Command;

#[test]
fn every_mutation_patch_applies() {
    let crate_directory = Path::new(env!("CARGO_MANIFEST_DIR"));
    let patches = Vec::from_iter(crate_directory.join("tests/mutations").read_dir().unwrap());
    assert!(!patches.is_empty(), "tests/mutations has no patches");
    for patch in patches {
        let patch = patch.unwrap().path();
        let mut command = Command::new("patch");
        command.args(["--dry-run", "--force", "--fuzz=0", "--strip=1", "--input"]).arg(&patch);
        let output = command.current_dir(crate_directory.join("../..")).output().expect("`patch` is installed");
        let stdout = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success(), "{} no longer applies; adapt it to the code:\n{stdout}", patch.display());
    }
}
