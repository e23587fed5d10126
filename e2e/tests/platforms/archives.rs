//! A JVM that starts without its CDS archive shows in its job's status and in a metric.

use e2e::{Fields, Manifest, Namespace, json, operator};

fn get_miss_count(role: &str, cause: &str) -> u64 {
    operator::sum_metric(&format!(r#"spark_master_archive_misses_total{{role="{role}",cause="{cause}"}}"#))
}

#[test]
#[ignore = "needs a cluster"]
fn each_roles_cause_is_reported_once() {
    let namespace = Namespace::new("archive-misses");
    operator::archives(1);
    let misses = [("driver", "ArchiveJvmOptions"), ("executor", "ArchiveRejected")];
    let get_counts = || misses.map(|(role, cause)| get_miss_count(role, cause));
    let counts_before = get_counts();
    // The archives are written with compressed object pointers, so only the JVM itself notices this mismatch.
    let options = json!({
        "driver": {"javaOptions": "-Xshare:auto -XX:TieredStopAtLevel=1"},
        "executor": {"javaOptions": "-XX:-UseCompressedOops -XX:TieredStopAtLevel=1"},
    });
    let job = namespace.submit(Manifest::steps("cold", &["context", "shuffle=1000", "wait=end"]).with(options));
    let driver = job.at_gate("end");
    job.assert_result(1000);
    assert_eq!([driver.uses_archive(), job.executors(1)[0].uses_archive()], [false; 2]);
    let status = job.wait("two warnings", |status| status.items("warnings").len() == 2);
    for (role, cause) in misses {
        assert!(status["warnings"].to_string().contains(&format!("{cause}, first in the {role} pod")), "{status:#}");
    }
    assert_eq!(get_counts(), counts_before.map(|count| count + 1));
    job.finish();
}

#[test]
#[ignore = "needs a cluster"]
fn six_drivers_that_start_at_once_all_get_their_archives() {
    let namespace = Namespace::new("archive-burst");
    operator::archives(1);
    let jobs = [0, 1, 2, 3, 4, 5].map(|index| namespace.submit(Manifest::idle(&format!("job-{index}"))));
    for job in &jobs {
        assert!(job.at_gate("end").uses_archive(), "{:#}", job.status());
    }
    for job in jobs {
        let warnings = job.finish()["warnings"].to_string();
        assert!(!warnings.contains("CDS archive"), "{warnings}");
    }
}
