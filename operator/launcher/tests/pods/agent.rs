//! The Java agent that exits a driver whose main method throws. These tests need the JDK of `make tools`.
use std::fs;
use std::process::Command;

use tempfile::TempDir;

use crate::container::Container;

const JAVA_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/java");

/// Its non-daemon thread exits with code 7 a second after the main thread has ended.
const PROGRAM: &str = r#"public class Main {
    public static void main(String[] arguments) {
        Thread main = Thread.currentThread();
        new Thread(() -> {
            try { main.join(); Thread.sleep(1000); } catch (InterruptedException ignored) {}
            System.exit(7);
        }).start();
        if (arguments[0].equals("throw")) throw new IllegalStateException("the input is missing");
    }
}"#;

#[test]
fn the_committed_jar_is_built_from_the_source() {
    let build = Command::new(format!("{JAVA_DIRECTORY}/build-agent")).output().unwrap();
    let committed = fs::read(format!("{JAVA_DIRECTORY}/agent.jar")).unwrap();
    assert!(build.stdout == committed, "agent.jar is out of date: {}", String::from_utf8_lossy(&build.stderr));
}

#[test]
fn the_jvm_exits_when_main_throws_and_keeps_running_when_main_returns() {
    let classes = TempDir::new().unwrap();
    fs::write(classes.path().join("Main.java"), PROGRAM).unwrap();
    assert!(Command::new("javac").arg("Main.java").current_dir(&classes).status().unwrap().success());
    let path = std::env::var("PATH").unwrap();
    for (behaviour, expected_code) in [("throw", 1), ("return", 7)] {
        let jvm = format!("exec java $SPARK_SUBMIT_OPTS -cp {} Main {behaviour}", classes.path().display());
        let driver = Container::new(&jvm).with_env(&[("PATH", &path)]).start_driver("{}");
        let stderr = driver.assert_exits_with(expected_code).read_file("stderr");
        let exception = "Exception in thread \"main\" java.lang.IllegalStateException: the input is missing";
        assert_eq!(stderr.contains(exception), behaviour == "throw");
    }
}

#[test]
fn the_agent_is_omitted_for_python_and_for_a_runtime_that_cannot_load_it() {
    for (main_file, modules, expects_agent) in [
        ("app.jar", "java.base java.instrument", true),
        ("app.jar", "java.base", false),
        ("app.py", "java.base java.instrument", false),
    ] {
        let driver = Container::new("");
        driver.write_file("release", format!("MODULES=\"{modules}\"\n"));
        let driver = driver.start_driver(&format!("mainApplicationFile: local:///{main_file}")).assert_exits_with(0);
        assert_eq!(driver.read_file("environment").contains("-javaagent:"), expects_agent, "{main_file} {modules}");
    }
}
