//! A bad manifest says what is wrong with it, and disturbs no other job.

use e2e::{Fields, Manifest, Namespace, json};

#[test]
#[ignore = "needs a cluster"]
fn the_api_server_names_the_bad_field() {
    let namespace = Namespace::new("refused");
    let cases = [
        ("mainApplicationFile", json!({"mainApplicationFile": null})),
        ("executor.cores", json!({"executor": {"cores": 0}})),
        ("executor.instances", json!({"executor": {"instances": -1}})),
        ("driver.memory", json!({"driver": {"memory": "plenty"}})),
        ("imagePullPolicy", json!({"imagePullPolicy": "Sometimes"})),
        ("supervize", json!({"supervize": true})),
    ];
    let manifests = cases.map(|(field, spec)| (field, Manifest::idle("bad").with(spec)));
    for (field, manifest) in manifests.into_iter().chain([("metadata.name", Manifest::idle(&"n".repeat(64)))]) {
        let error = namespace.try_apply(&manifest.0).expect_err(field);
        let (_command, answer) = error.split_once('\n').expect("kubectl's answer");
        assert!(answer.contains(field), "the refusal does not name {field}: {answer}");
    }
    assert_eq!(namespace.contents(), [""; 0]);
}

#[test]
#[ignore = "needs a cluster"]
fn what_the_api_server_cannot_see_shows_in_status() {
    let namespace = Namespace::new("invalid");
    let submit = |name, spec| namespace.submit(Manifest::idle(name).with(spec));
    let huge = submit("huge", json!({"executor": {"memory": "100t"}}));
    let malformed = submit("malformed", json!({"driver": {"affinity": {"nodeAffinity": "near"}}}));
    let no_file = submit("no-file", json!({"mainApplicationFile": "local:///jobs/absent.py"}));
    // The longest name, which fits no label or host name once a suffix is added.
    let bystander = namespace.submit(Manifest::idle(&"b".repeat(63)));

    huge.says(&["no Worker"]);
    for (job, reason, cause) in [(malformed, "Invalid", "affinity"), (no_file, "DriverFailed", "absent.py")] {
        let status = job.fails(reason);
        assert!(status.text("applicationState.errorMessage").contains(cause), "{status:#}");
    }
    bystander.finish();
}

#[test]
#[ignore = "needs a cluster"]
fn a_missing_dependency_is_named_and_awaited() {
    let namespace = Namespace::new("missing");
    let submit = |name, spec| namespace.submit(Manifest::steps(name, &[]).with(spec));
    let variable = json!({"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "late-secret", "key": "token"}}});
    let account = submit("account", json!({"driver": {"serviceAccount": "late-account"}}));
    let secret = submit("secret", json!({"driver": {"env": [variable]}}));
    // Only the pod's Events tell of this one.
    let volume = submit("volume", json!({"sparkConf": {"spark.kubernetes.driver.secrets.late-secret": "/late"}}));
    let image = submit("image", json!({"image": "localhost/absent:1", "imagePullPolicy": "Never"}));

    account.says(&["late-account"]);
    namespace.kubectl(&["create", "serviceaccount", "late-account"]);
    secret.says(&["CreateContainerConfigError", "late-secret"]);
    volume.says(&["FailedMount", "late-secret"]);
    namespace.kubectl(&["create", "secret", "generic", "late-secret", "--from-literal=token=x"]);
    image.says(&["ErrImageNeverPull", "localhost/absent:1"]);
    assert_eq!(image.state(), "SUBMITTED");

    account.succeeds();
    secret.succeeds();
    volume.succeeds();
}
