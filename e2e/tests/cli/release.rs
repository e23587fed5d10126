//! The archive that `make dist` builds, used outside the checkout.

use e2e::project_file;

use crate::shell::{Shell, has, programs};

#[test]
#[ignore = "needs a cluster"]
fn the_release_archive_has_a_plugin_that_submits_and_a_chart_that_names_its_image() {
    let shell = Shell::without_plugin("cli-dist");
    shell.ok(&format!("'{}' '{}' .", project_file("scripts/dist").display(), programs().display()));
    shell.ok("sha256sum --check ./*.sha256 && tar -xzf spark-standalone-operator-*.tar.gz --strip-components 1");
    shell.submit_hello();
    has(&shell.ok("kubectl __complete spark wor"), &["workers"]);

    let version = env!("CARGO_PKG_VERSION");
    let image = format!("\"localhost/spark-standalone-operator:{version}\"");
    has(&shell.ok("helm template spark spark-standalone-operator-*.tgz"), &[&image, "kind: CustomResourceDefinition"]);
    has(&shell.ok("tar -xOf image.tar manifest.json"), &[&image]);
    shell.ok("crane export - - <image.tar | tar -xO --wildcards '*spark-standalone' | cmp - bin/spark-standalone");
    shell.ok("crane export - - <image.tar | tar -t | grep launchers/$(uname -m)");
}
