//! Backups of finished jobs, as Velero and `kubectl get -o yaml` make them.

use e2e::{Fields, Manifest, Namespace, Value, json, operator, wait};

const FINAL_RECORD: &str = "sparkstandalone.io/final-record";

fn has_warning(status: &Value, fragment: &str) -> bool {
    status.items("warnings").iter().any(|warning| warning.as_str().is_some_and(|text| text.contains(fragment)))
}

#[test]
#[ignore = "needs a cluster"]
fn a_restored_job_runs_again_only_for_a_new_run_id() {
    let namespace = Namespace::new("restore");
    let job = namespace.submit(Manifest::idle("job"));
    job.wait("a start that suspects no network", |status| {
        assert!(!status.text("message").contains("DNS"), "{status:#}");
        status.text("applicationState.state") == "RUNNING"
    });
    let original = job.finish();
    assert!(has_warning(&original, "has not registered with the Master"), "{original:#}");
    assert!(original.has_condition("conditions", "Finished"), "{original:#}");
    job.annotate(&format!("{FINAL_RECORD}-"));
    let backup = wait::some("the annotation to be repaired", || {
        Some(job.object()).filter(|object| object.at("metadata.annotations")[FINAL_RECORD].is_string())
    });

    let count_rebuilds = || operator::leader().log().matches("rebuilding").count();
    let rebuild_count = count_rebuilds();
    for restores_status in [false, true] {
        job.delete();
        namespace.wait_empty();
        let metadata =
            json!({"name": "job", "annotations": {FINAL_RECORD: backup.at("metadata.annotations")[FINAL_RECORD]}});
        namespace.apply(&json!({"apiVersion": backup["apiVersion"], "kind": backup["kind"], "metadata": metadata, "spec": backup["spec"]}));
        if restores_status {
            let patch = json!({"status": backup["status"]}).to_string();
            namespace.kubectl(&["patch", "ssapp/job", "--subresource=status", "--type=merge", "-p", &patch]);
        }
        let status = job.succeeds();
        assert_eq!((&status["driverId"], status.number("attempts")), (&original["driverId"], 1));
        assert!(restores_status || has_warning(&status, "restored"), "{status:#}");
        wait::stays("the job has no pod", || job.pods("driver").is_empty());
    }
    assert_eq!(count_rebuilds(), rebuild_count);

    job.edit(json!({"runId": "again"}));
    job.at_gate("end");
    assert!(job.object().at("metadata.annotations")[FINAL_RECORD].is_null());
    assert!(!has_warning(&job.status(), "restored"));
}
