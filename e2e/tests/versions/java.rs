//! CDS archives and the driver's exit agent on each supported Java.

use e2e::local::LocalCluster;
use e2e::{Namespace, Node, chart, json, operator, programs};

/// The tag of a local image, and its Java version.
const IMAGES: [(&str, u32); 4] = [("3.5.10", 11), ("4.3.0-java17", 17), ("4.3.0", 21), ("4.3.0-java25", 25)];

#[test]
#[ignore = "needs a cluster"]
fn each_java_uses_its_archives_or_reports_why_not_and_fails_a_throwing_main() {
    let images = IMAGES.map(|(tag, _)| LocalCluster::required().spark_image(tag));
    // With one Worker, each archive is built once.
    let worker = json!({"nodeSelector": Node::two().0.selector()});
    let _values = chart::upgrade(json!({"archives": {"enabled": true, "images": images}, "worker": worker}));
    operator::archives(images.len());
    let namespace = Namespace::new("java");
    namespace.add_jar();
    for (image, (_, java_version)) in images.iter().zip(IMAGES) {
        let spec = json!({"image": image, "driver": {"javaOptions": null}});
        let job =
            namespace.submit(programs::build_open_threads_job(&format!("java{java_version}"), "throw").with(spec));
        let driver = job.at_gate("main");
        let release = driver.exec(&["cat", "/opt/java/openjdk/release"]).expect("the release file");
        assert!(release.contains(&format!("JAVA_VERSION=\"{java_version}.")), "{release}");
        let supports_archives = java_version >= 13;
        assert_eq!([driver.uses_archive(), job.executors(1)[0].uses_archive()], [supports_archives; 2], "{image}");
        let warnings = job.status()["warnings"].to_string();
        assert_eq!(warnings.contains("CDS archive"), !supports_archives, "{warnings}");
        assert_eq!(warnings.contains("ArchiveBuildFailed"), !supports_archives, "{warnings}");
        programs::assert_fails_with_exception(&job);
    }
}
