//! The deletion of old finished jobs.

use e2e::{Manifest, Namespace, chart, json, wait};

#[test]
#[ignore = "needs a cluster"]
fn only_the_newest_bounded_jobs_are_retained() {
    let _values = chart::upgrade(json!({"scheduling": {"retainedJobs": 2}}));
    let namespace = Namespace::new("retention");
    let unlabelled = namespace.submit(Manifest::idle("unlabelled"));
    let bounded = ["a", "b", "c"].map(|name| {
        namespace.submit(Manifest::idle(name).labelled(json!({"sparkstandalone.io/retention": "bounded"})))
    });

    unlabelled.finish();
    for job in &bounded {
        job.finish();
    }
    let [oldest, newer @ ..] = &bounded;
    wait::until("the oldest job to go", || oldest.object().is_null() && oldest.pods("driver").is_empty());
    wait::stays("the others are kept", || newer.iter().chain([&unlabelled]).all(|job| job.state() == "COMPLETED"));
}
