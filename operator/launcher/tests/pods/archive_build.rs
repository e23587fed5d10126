//! A failed build of CDS archives. The end-to-end suite `cluster` uses a successful one.
use std::process::Command;

use crate::container::Container;
use crate::server::LAUNCHER;

#[test]
fn a_failed_build_lets_the_worker_start_and_is_not_repeated() {
    let image = Container::new("echo >>\"$JAVA_HOME/runs\"");
    let run_build = || {
        let mut launcher = Command::new(LAUNCHER);
        launcher.args(["build-archives", "scratch", "message"]).current_dir(image.get_root());
        let output = launcher.env("JAVA_HOME", image.get_root()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        assert!(image.read_file("message").starts_with("no archives were built"));
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(run_build().contains("CDS archives need HotSpot from Java 13 or later"));
    assert_eq!(run_build(), "");
    assert_eq!(image.read_file("runs"), "\n");
}
