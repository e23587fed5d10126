//! CDS archives for an image that is not the default one. Needs `e2e/client-tools install`.

use e2e::local::LocalCluster;
use e2e::{Manifest, Namespace, chart, json, operator, spark_image};

fn run_job(namespace: &Namespace, name: &str, image: &str) -> [bool; 2] {
    let spec = json!({"image": image, "driver": {"javaOptions": null}});
    let job = namespace.submit(Manifest::steps(name, &["context", "shuffle=1000", "wait=end"]).with(spec));
    let driver = job.at_gate("end");
    job.assert_result(1000);
    let uses_archives = [driver.uses_archive(), job.executors(1)[0].uses_archive()];
    job.finish();
    uses_archives
}

#[test]
#[ignore = "needs a cluster"]
fn a_listed_image_gets_archives_of_its_own_and_no_job_waits_for_them() {
    let image = LocalCluster::required().spark_image("4.3.0-java17");
    let namespace = Namespace::new("listed");
    {
        // No node has the first image, so the build of the second cannot begin.
        let images = [format!("{}-absent", spark_image()), image.clone()];
        let _blocked = chart::upgrade(json!({"archives": {"images": images}}));
        assert_eq!(run_job(&namespace, "early", &image), [false, false]);
    }
    let _listed = chart::upgrade(json!({"archives": {"images": [image]}}));
    operator::archives(2);
    assert_eq!(run_job(&namespace, "late", &image), [true, true]);
}
