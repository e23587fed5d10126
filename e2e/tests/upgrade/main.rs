//! Upgrades from the released commit to the working tree, under jobs in every state.

mod installation;
mod snapshot;
mod workload;

use e2e::local::LocalCluster;

use crate::installation::Installation;
use crate::snapshot::Snapshot;
use crate::workload::Workload;

#[test]
#[ignore = "needs a cluster"]
fn jobs_of_the_release_survive_an_upgrade_a_rollback_and_an_upgrade_with_old_values() {
    let cluster = LocalCluster::required();
    let installation = Installation::install_release();
    let (namespace, shared_directory) = cluster.namespace_with_folder("upgrade");
    let workload = Workload::start_jobs(&namespace, &shared_directory);
    let expected = Snapshot::capture(&namespace);
    let assert_unchanged_by = |description: &str, rollout: &dyn Fn()| {
        let previous_term = workload.get_leader_term();
        rollout();
        workload.wait_for_new_term(previous_term);
        expected.assert_unchanged(&namespace, description);
    };

    // The local image has this machine's architecture, which need not be the chart's default.
    let documented_options = ["--reset-then-reuse-values", "--set-json=image.architectures=[]"];
    assert_unchanged_by("the documented upgrade", &|| installation.upgrade_with(&documented_options));
    assert_unchanged_by("the rollback", &|| installation.roll_back());
    // The new templates get only the old chart's values, without the defaults of any new key.
    assert_unchanged_by("the upgrade with old values", &|| installation.upgrade_with(&["--reuse-values"]));

    let fenced_driver = workload.fence_driver(&cluster, &shared_directory);
    workload.complete_running_jobs();
    workload.complete_waiting_jobs();
    workload.complete_fenced_job(&fenced_driver, &shared_directory);
    expected.assert_job_unchanged(&namespace, "finished");
}
