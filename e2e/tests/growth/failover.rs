//! Each tick starts once, wherever the leader is cut off.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use e2e::command::{kubectl, try_kubectl};
use e2e::local::LocalCluster;
use e2e::{Fields, Namespace, Undo, chart, json, operator, wait};

use crate::schedule::{Schedule, never_placed, soon_failing};

const REFUSED: &str = "refused by the test";

/// Makes the API server refuse the writes in this namespace for which the CEL expression holds.
fn refuse(namespace: &Namespace, expression: &str) -> Undo {
    let name = namespace.name.clone();
    let apply = |kind: &str, spec| {
        let api = "admissionregistration.k8s.io/v1";
        namespace.apply(&json!({"apiVersion": api, "kind": kind, "metadata": {"name": name}, "spec": spec}));
    };
    let rule = json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"],
        "resources": ["sparkapplications", "scheduledsparkapplications/status", "configmaps"]});
    let here = json!({"matchLabels": {"kubernetes.io/metadata.name": name}});
    let validation = json!({"expression": format!("!(request.name == 'probe' || {expression})"), "message": REFUSED});
    let constraints = json!({"namespaceSelector": here, "resourceRules": [rule]});
    apply("ValidatingAdmissionPolicy", json!({"matchConstraints": constraints, "validations": [validation]}));
    apply("ValidatingAdmissionPolicyBinding", json!({"policyName": name, "validationActions": ["Deny"]}));
    let probe = ["-n", &namespace.name, "create", "configmap", "probe", "--dry-run=server"];
    let undo = Undo::new(move || {
        kubectl(&["delete", "validatingadmissionpolicybinding,validatingadmissionpolicy", &name]);
    });
    wait::until("the policy to take effect", || try_kubectl(&probe).is_err_and(|error| error.contains(REFUSED)));
    undo
}

/// Notes every SparkApplication of a schedule that is let start, however briefly it exists.
struct Starts {
    log: tempfile::NamedTempFile,
    _watch: Undo,
}

impl Starts {
    fn watch(namespace: &Namespace) -> Self {
        let log = tempfile::NamedTempFile::new().unwrap();
        let format = r#"-ojsonpath={.metadata.name} {.metadata.uid} suspend={.spec.suspend}{"\n"}"#;
        let mut command = Command::new("kubectl");
        command.args(["-n", &namespace.name, "get", "ssapp", "--watch", format]).stdout(log.reopen().unwrap());
        let mut watch = command.spawn().unwrap();
        Self { log, _watch: Undo::new(move || drop(watch.kill().and_then(|()| watch.wait()))) }
    }

    /// The UIDs that each name has started with.
    fn of(&self, schedule: &str) -> BTreeMap<String, BTreeSet<String>> {
        let mut starts = BTreeMap::<String, BTreeSet<String>>::new();
        for line in std::fs::read_to_string(self.log.path()).unwrap().lines().filter(|line| line.starts_with(schedule))
        {
            if let [name, uid, "suspend="] = line.split(' ').collect::<Vec<_>>()[..] {
                starts.entry(name.to_owned()).or_default().insert(uid.to_owned());
            }
        }
        starts
    }
}

#[test]
#[ignore = "needs a cluster"]
fn each_tick_starts_once_across_the_death_of_a_leader() {
    let cluster = LocalCluster::required();
    let namespace = Namespace::new("ticks");
    let starts = Starts::watch(&namespace);
    // One schedule cannot record its first job, which is where a crash between two writes would leave it.
    let cannot_record = "request.name == 'torn' && has(object.status.lastRun)";
    let refusal = refuse(&namespace, &format!("{cannot_record} || request.name.startsWith('late-')"));
    let every = |seconds: u32| json!({"schedule": format!("@every {seconds}s")});
    let vanishing = soon_failing().with(json!({"timeToLiveSeconds": 0}));
    let steady = Schedule::apply(&namespace, "steady", vanishing, every(3));
    let torn = Schedule::apply(&namespace, "torn", never_placed(), every(4));
    let late = Schedule::apply(
        &namespace,
        "late",
        never_placed(),
        json!({"schedule": "@every 6s", "startingDeadlineSeconds": 2}),
    );

    let unrecorded = torn.job(&wait::some("a job that is not recorded", || torn.runs().pop()));
    unrecorded.says(&["suspended"]);
    let uid = unrecorded.object().text("metadata.uid").to_owned();
    assert!(late.says("cannot create late-").text("message").contains(REFUSED));
    let skipped = late.says("skipped the run scheduled for");
    assert!(skipped.text("lastSkipped.cause").contains(REFUSED), "{skipped:#}");
    wait::until("three starts", || starts.of("steady").len() >= 3);
    assert_eq!((torn.runs().len(), starts.of("torn").len(), late.runs().len()), (1, 0, 0));

    let before = steady.run_after(&steady.run_after("").name);
    cluster.kill(&operator::leader());
    drop(refusal);
    let after = steady.run_after(&steady.run_after(&before.name).name);
    late.run_after("");
    unrecorded.says(&["queued"]);
    let last = steady.job(steady.suspend().text("lastRunName"));
    wait::until("the expired runs to go", || steady.runs().is_empty());

    let ticks = starts.of("steady");
    assert!([before, after, last].iter().all(|job| ticks.contains_key(&job.name)), "{ticks:?}");
    assert!(ticks.values().all(|uids| uids.len() == 1), "a tick started twice: {ticks:?}");
    let seconds: Vec<_> = ticks.keys().map(|name| second_of_day(name)).collect();
    let gaps = seconds.windows(2).filter(|pair| (pair[1] - pair[0]).rem_euclid(86_400) != 3).count();
    assert!(gaps <= 1, "ticks were missed while there was a leader: {ticks:?}");
    assert_eq!(starts.of("torn")[&unrecorded.name], [uid].into());
    let skipped_at: String = skipped.text("lastSkipped.time")[11..].chars().filter(char::is_ascii_digit).collect();
    assert!(late.runs().iter().all(|name| !name.ends_with(&skipped_at)));
    println!("MEASURED ticks started once each across a failover: {}", ticks.len());
    namespace.kubectl(&["delete", "sscron", "--all"]);
    operator::settle();
}

#[test]
#[ignore = "needs a cluster"]
fn a_leader_without_the_crd_serves_jobs_and_takes_up_schedules_once_it_is_installed() {
    let namespace = Namespace::new("no-crd");
    let reinstall = Undo::new(|| drop(chart::upgrade(json!({}))));
    kubectl(&["delete", "crd", "scheduledsparkapplications.sparkstandalone.io"]);
    let old = operator::leader();
    old.delete();
    let leader = wait::some("another leader", || Some(operator::leader()).filter(|leader| *leader != old));
    namespace.submit(never_placed()).says(&["queued"]);
    wait::until("a warning", || leader.log().contains("CRD is not installed"));

    drop(reinstall);
    Schedule::apply(&namespace, "job", never_placed(), json!({"schedule": "@every 2s"})).run_after("");
    assert_eq!(operator::leader(), leader);
    namespace.kubectl(&["delete", "sscron", "--all"]);
}

/// Reads the HHMMSS at the end of a run's name.
fn second_of_day(name: &str) -> i64 {
    let time: i64 = name[name.len() - 6..].parse().unwrap();
    time / 10_000 * 3600 + time / 100 % 100 * 60 + time % 100
}
