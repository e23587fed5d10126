//! Uninstall, install, upgrade, test and rollback of the real release, around a job that runs throughout.
//! Each step needs the one before and costs a rollout, so they are one test.

use std::time::Instant;

use e2e::command::{get, kubectl, must, try_kubectl};
use e2e::operator::{self, NAMESPACE};
use e2e::{Fields, Manifest, Namespace, Node, Undo, Value, json, spark3_image, wait};

use crate::apply::assert_repeatable;
use crate::argo::assert_health;
use crate::tools::{assert_not_ready, helm, install_jobs, kubectl_on, path, queued, reference, schedule};

/// One that OpenShift might assign, and that no image has a name for.
const ARBITRARY_UID: i64 = 1_000_660_000;

struct Release {
    name: String,
    values: Value,
}

impl Release {
    fn find() -> Self {
        let deployment = get(&["-n", NAMESPACE, "deployment/spark-master"]);
        let name = deployment.at("metadata.annotations")["meta.helm.sh/release-name"].as_str();
        let name = name.expect("an operator that Helm installed").to_owned();
        let values = must(helm(NAMESPACE, &["get", "values", &name, "-o=json"], ""));
        Self { name, values: serde_json::from_str(&values).expect("JSON from helm") }
    }

    #[track_caller]
    fn run(&self, verb: &str, options: &[&str]) -> String {
        let start = Instant::now();
        let output = must(helm(NAMESPACE, &[&[verb, &self.name, "--timeout=300s"], options].concat(), ""));
        wait::measured(&format!("seconds for helm {verb}"), start);
        output
    }

    #[track_caller]
    fn with_chart(&self, verb: &str, options: &[&str], values: &Value) -> String {
        let chart = path("charts/spark-standalone-operator");
        let arguments = [&[verb, &self.name, &chart, "--values=-", "--timeout=300s"], options].concat();
        must(helm(NAMESPACE, &arguments, &values.to_string()))
    }

    fn restore_on_drop(&self) -> Undo {
        let release = Self { name: self.name.clone(), values: self.values.clone() };
        Undo::new(move || {
            release.with_chart("upgrade", &["--install", "--reset-values"], &release.values);
            operator::settle();
        })
    }
}

fn enforce_restricted() -> Undo {
    let label = "pod-security.kubernetes.io/enforce";
    let before = get(&["namespace", NAMESPACE]).at("metadata.labels")[label].clone();
    let set = move |level: &Value| {
        let patch = json!({"metadata": {"labels": {label: level}}}).to_string();
        kubectl(&["patch", "namespace", NAMESPACE, "--type=merge", "-p", &patch]);
    };
    set(&json!("restricted"));
    Undo::new(move || set(&before))
}

fn wait_for_no_operator() {
    wait::until("the operator's pods to go", || operator::replicas().is_empty() && operator::workers().is_empty());
}

fn operator_may_create_pods(namespace: &Namespace) -> bool {
    let account = format!("--as=system:serviceaccount:{NAMESPACE}:spark-master");
    try_kubectl(&["auth", "can-i", "create", "pods", "-n", &namespace.name, &account]).is_ok()
}

#[test]
#[ignore = "needs a cluster"]
fn jobs_outlive_every_change_of_the_release() {
    let (team, outside) = (Namespace::new("team"), Namespace::new("outside"));
    let nodes = Node::all();
    let (lasting, brief) = (team.submit(Manifest::idle("lasting").supervised()), team.submit(Manifest::idle("brief")));
    let (driver, brief_driver) = (lasting.at_gate("end"), brief.at_gate("end"));
    let release = Release::find();
    let _restored = release.restore_on_drop();
    let _restricted = enforce_restricted();

    release.run("uninstall", &["--wait"]);
    wait_for_no_operator();
    brief_driver.open("end");
    brief_driver.wait_stopped();
    assert_eq!(brief.state(), "RUNNING", "the CRDs and the jobs stay, with nobody to update them");
    driver.assert_undisturbed();

    let unseen = [&queued("unseen-job"), &queued("unseen-driver").bare_driver(), &schedule("unseen-schedule")];
    assert_not_ready(install_jobs(&team, "unseen", &unseen, "2s"), &unseen, "InProgress");
    for manifest in unseen {
        assert_health(&team.get(&reference(manifest)), "Progressing");
    }

    install_with_kubectl_and_remove(&release);

    let notes = release.with_chart("install", &["--wait"], &release.values);
    assert!(notes.contains("spark://spark-master.spark-system.svc:7077"), "{notes}");
    brief.succeeds();
    team.job(unseen[0]).says(&["1000 cores"]);
    driver.assert_undisturbed();

    upgrade_to_one_team(&release, &team);
    assert_only_the_team_is_served(&team, &outside);
    let report = release.run("test", &["--logs"]);
    assert!(report.contains("COMPLETED"), "{report}");
    kubectl(&["-n", NAMESPACE, "delete", "pod/spark-helm-test"]);
    driver.assert_undisturbed();

    release.run("rollback", &["--wait"]);
    operator::settle();
    assert_eq!(Release::find().values, release.values);
    assert!(get(&["-n", NAMESPACE, "deployment/spark-worker"]).is_null());
    assert_eq!(Node::all(), nodes);
    assert!(operator_may_create_pods(&outside));
    assert_eq!(lasting.finish().number("attempts"), 1);
}

/// The CRDs are left out, so that they stay Helm's.
fn install_with_kubectl_and_remove(release: &Release) {
    let manifests = release.with_chart("template", &["--skip-tests", "--set=crds.install=false"], &release.values);
    let doomed = manifests.clone();
    let _removed = Undo::new(move || {
        must(kubectl_on(&doomed, &["delete", "--ignore-not-found"]));
        wait_for_no_operator();
    });
    must(kubectl_on(&manifests, &["apply"]));
    // Until then, a status that changes during `kubectl diff` would show as a difference.
    for workload in ["deployment/spark-master", "daemonset/spark-worker"] {
        kubectl(&["-n", NAMESPACE, "rollout", "status", workload, "--timeout=300s"]);
    }
    assert_repeatable(&manifests, &[]);
}

fn upgrade_to_one_team(release: &Release, team: &Namespace) {
    team.kubectl(&["create", "serviceaccount", "runner"]);
    let mut values = release.values.clone();
    values["jobNamespaces"] = json!([team.name]);
    values["namespaceDefaults"] =
        json!({&team.name: {"image": spark3_image(), "serviceAccount": "runner", "coreRequest": "70m"}});
    values["access"] = json!({});
    values["networkPolicy"] = json!({"jobNamespaces": [team.name]});
    values["podSecurityContext"] = json!({"runAsUser": ARBITRARY_UID});
    values["worker"]["podSecurityContext"] = json!({"runAsUser": ARBITRARY_UID});
    values["worker"]["kind"] = json!("Deployment");
    values["worker"]["replicas"] = json!(1);
    release.with_chart("upgrade", &["--wait", "--reset-values"], &values);

    wait::until("the old replicas and Workers to go", || {
        let pods = [operator::replicas(), operator::workers()].concat();
        pods.iter().all(|pod| pod.object.number("spec.securityContext.runAsUser") == ARBITRARY_UID)
    });
    operator::leader();
}

fn assert_only_the_team_is_served(team: &Namespace, outside: &Namespace) {
    outside.submit(queued("refused")).says(&["not among the operator's jobNamespaces"]);
    assert!(operator_may_create_pods(team) && !operator_may_create_pods(outside));

    let [worker] = &operator::workers()[..] else { panic!("a Deployment of one Worker must make one pod") };
    assert_eq!(worker.object.items("metadata.ownerReferences")[0]["kind"], "ReplicaSet");
    let others = json!({"key": "kubernetes.io/hostname", "operator": "NotIn", "values": [worker.node]});
    let required = json!({"nodeSelectorTerms": [{"matchExpressions": [others]}]});
    let affinity = json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}});
    let elsewhere = team.submit(Manifest::idle("elsewhere").with(json!({"driver": {"affinity": affinity}})));
    elsewhere.says(&["no Worker matches"]);
    elsewhere.delete();

    let user = json!({"podSecurityContext": {"runAsUser": ARBITRARY_UID}});
    let job =
        team.submit(Manifest::steps("defaulted", &["shuffle=100"]).with(json!({"driver": user, "executor": user})));
    job.succeeds();
    job.assert_result(100);
    let driver = job.driver();
    let container = &driver.object.items("spec.containers")[0];
    assert_eq!(driver.node, worker.node);
    assert_eq!(driver.object.number("spec.securityContext.runAsUser"), ARBITRARY_UID);
    assert_eq!(driver.object.text("spec.serviceAccountName"), "runner");
    assert_eq!((container.text("image"), container.text("resources.requests.cpu")), (&*spark3_image(), "70m"));
}
