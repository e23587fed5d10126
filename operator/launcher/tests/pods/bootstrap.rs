//! How a pod gets its launcher.
use spark_standalone::files::Launchers;
use std::sync::Arc;

use crate::container::{Container, build_command};
use crate::worker::{Worker, bind_idle_listener, set_worker};

fn run_executor(worker_address: std::net::SocketAddr) -> Container {
    let mut executor = Container::new("exit 56");
    set_worker(&mut executor, worker_address, None);
    executor.start_executor(&build_command()).assert_exits_with(56)
}

#[test]
fn the_launcher_comes_from_the_worker() {
    let worker = Worker::start();
    // On a busy machine a download can exceed the Worker's short timeout.
    assert!((0..10).any(|_| run_executor(worker.address).master.count_launcher_requests() == 0));
}

#[test]
fn the_master_is_the_fallback_for_a_worker_that_is_unresponsive_stopped_or_of_another_version() {
    let other_version = Container::new("");
    other_version.write_program(&format!("launchers/{}", std::env::consts::ARCH), "touch evaluated");
    let worker = Worker::start_with_launchers(Launchers::from_directory(&other_version.get_path("launchers")).unwrap());
    let (_listener, unresponsive_address) = bind_idle_listener();
    let (_, closed_address) = bind_idle_listener();
    for address in [closed_address, unresponsive_address, worker.address] {
        let executor = run_executor(address);
        assert_eq!(executor.master.count_launcher_requests(), 1);
        assert!(!executor.get_path("evaluated").exists());
    }
}

#[test]
fn a_launcher_with_another_digest_is_never_executed() {
    let mut driver = Container::new("");
    Arc::make_mut(&mut driver.context.launcher).digests = vec!["0".repeat(64)];
    driver.bootstrap_timeout_seconds = 2;
    let driver = driver.start_driver("{}").assert_exits_with(69);
    assert!(driver.master.count_launcher_requests() > 0);
    assert_eq!(driver.master.list_requests(), [""; 0]);
    assert!(driver.read_file("stderr").starts_with("Error: cannot download this pod's launcher"));
}
