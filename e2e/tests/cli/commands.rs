//! Every command, on jobs that run, wait and fail.

use std::io::{Read, Write};

use e2e::{Fields, Manifest, Value, json, wait};

use crate::shell::{Shell, has};

#[test]
#[ignore = "needs a cluster"]
fn a_local_script_is_shipped_followed_and_inspected() {
    let shell = Shell::new("cli-run");
    shell.ok("echo 'spark.db.password hunter2' >>spark.conf");
    let mut submit = shell.start(
        "kubectl spark submit --job-name count --properties-file spark.conf --py-files helpers.py --files words.txt \
         --num-executors 2 count.py words.txt",
    );
    submit.prints("Submitted count");
    let logs = shell.start("kubectl spark logs count --follow");
    submit.prints("PASSWORD hunter2");
    submit.prints("executors 2/2");

    let job: Value = serde_json::from_str(&shell.ok("kubectl spark status count -o json")).unwrap();
    assert!(!job.to_string().contains("hunter2"), "{job:#}");
    let (driver_id, app_id) = (job.text("status.driverId"), job.text("status.sparkApplicationId"));
    has(&shell.ok("kubectl spark status count"), &["Running", "2/2", "count-driver", "--executor 1", app_id]);
    has(&shell.ok(&format!("kubectl spark status {driver_id} -o yaml")), &["name: count"]);
    let list = shell.ok("kubectl spark list");
    has(&list, &["NAME", "count", "Running", "2/2"]);
    assert!(list.lines().count() == 2 && !list.contains('\x1b'), "{list}");
    has(&shell.ok("CLICOLOR_FORCE=1 kubectl spark list"), &["\x1b[36mRunning"]);
    has(&shell.ok("kubectl spark list -A -o wide"), &[&shell.namespace.name, driver_id]);
    has(&shell.ok("kubectl spark logs count --executor 0"), &["CoarseGrainedExecutorBackend"]);
    has(&shell.fails("kubectl spark logs count --executor 7"), &["executors [0, 1] only"]);
    has(&shell.fails("kubectl spark rerun count"), &["has not ended"]);

    has(&shell.ok("kubectl spark workers"), &["█", "░", "/10", "(all)"]);
    has(&shell.ok("kubectl spark workers -o wide"), &[&format!("{}/count", shell.namespace.name)]);
    has(&shell.ok("kubectl spark plan --num-executors 2 --executor-cores 2"), &["█D", "with 4 cores", "start at once"]);
    has(&page(&shell, "kubectl spark ui", "/"), &["200 OK", "count"]);
    has(&page(&shell, "kubectl spark ui count", "/api/v1/applications"), &["200 OK", app_id]);
    // Without `get` the WebSocket is forbidden, and the plugin falls back to `kubectl port-forward`.
    shell.ok("kubectl create role port-forward --verb create --resource pods/portforward");
    shell.ok("kubectl create rolebinding port-forward --role port-forward --user viewer");
    shell.ok("kubectl create rolebinding viewer --clusterrole spark-viewer --user viewer");
    wait::until("the roles to apply", || shell.ok("kubectl auth can-i get ssapp --as viewer || true") == "yes\n");
    has(&page(&shell, "kubectl spark ui count --as viewer", "/api/v1/applications"), &["200 OK", app_id]);

    shell.ok("kubectl exec count-driver -- touch /tmp/end || true");
    let (submit, logs) = (submit.exits(0), logs.exits(0));
    has(&submit.out(), &["WORDS 6", "GOODBYE"]);
    has(&submit.err(), &["Running: the driver is running on", "Completed: the driver finished"]);
    let whole_log = shell.ok("kubectl spark logs count");
    assert_eq!((submit.out(), logs.out()), (whole_log.clone(), whole_log));
    has(&shell.fails("kubectl spark ui count"), &["only while its driver runs"]);
    has(&shell.ok("kubectl spark kill count"), &["had already ended"]);
    shell.ok("kubectl delete ssapp count");
    shell.namespace.wait_empty();
}

/// Fetches a page from the address that the command prints.
fn page(shell: &Shell, command: &str, path: &str) -> String {
    let mut ui = shell.start(command);
    ui.prints("Open that address");
    let address = ui.out().trim().trim_start_matches("http://").trim_end_matches('/').to_owned();
    let mut connection = std::net::TcpStream::connect(&address).unwrap();
    write!(connection, "GET {path} HTTP/1.0\r\nHost: {address}\r\n\r\n").unwrap();
    let mut reply = String::new();
    connection.read_to_string(&mut reply).unwrap();
    reply
}

#[test]
#[ignore = "needs a cluster"]
fn a_rerun_exits_with_the_drivers_code_and_earlier_attempts_keep_their_logs() {
    let shell = Shell::new("cli-rerun");
    // This ends each attempt before any JVM starts.
    shell.ok("kubectl create configmap conf --from-literal 'spark-env.sh=echo \"failing in $HOSTNAME\"; exit 7'");
    let retries = json!({"type": "OnFailure", "onFailureRetries": 2, "onFailureRetryInterval": 0});
    let manifest = Manifest::idle("etl").with(json!({"sparkConfigMap": "conf", "restartPolicy": retries}));
    shell.namespace.submit(manifest.bare_driver()).fails("DriverFailed");

    let rerun = shell.start("kubectl spark rerun etl").exits(7);
    assert_eq!(rerun.out(), "failing in etl-driver-4\nfailing in etl-driver-5\nfailing in etl-driver-6\n");
    has(&rerun.err(), &["Failed: the driver exited with code 7: failing in etl-driver-6", "Next:"]);
    assert_eq!(shell.ok("kubectl spark logs etl"), "failing in etl-driver-6\n");
    assert_eq!(shell.ok("kubectl spark logs etl --previous"), "failing in etl-driver-5\n");
    assert_eq!(shell.ok("kubectl spark logs etl --attempt 4"), "failing in etl-driver-4\n");
    assert_eq!(shell.ok("kubectl spark logs etl --attempt 3"), "failing in etl-driver-3\n");
    has(&shell.fails("kubectl spark logs etl --attempt 2"), &["attempts [3, 4, 5, 6] only"]);
    has(&shell.ok("kubectl spark status etl"), &["Failed (DriverFailed)", "Cause:", "Next:", "--attempt 3"]);
    assert_eq!(shell.ok("kubectl spark list -o name"), "sparkdriver.sparkstandalone.io/etl\n");
}

#[test]
#[ignore = "needs a cluster"]
fn a_waiting_job_shows_its_position_and_can_be_killed_or_deleted() {
    let shell = Shell::new("cli-wait");
    let namespace = &shell.namespace.name;
    let mut submit = shell.start("kubectl spark submit --job-name big --executor-cores 64 hello.py");
    submit.prints("Next: ask for fewer cores");
    has(&submit.err(), &["Queued: needs", "64 cores", "; position "]);
    has(
        &shell.ok("kubectl spark status big"),
        &["Queued", "Queue:       position ", "no Worker is large enough", "Next:"],
    );
    has(&shell.fails("kubectl spark logs big"), &["no driver has started"]);
    has(&shell.start("kubectl spark plan --executor-cores 64").exits(3).out(), &["would be queued", "64 cores"]);
    let described =
        "kubectl spark plan --workers 3 --worker-cores 8 --worker-memory 32g --num-executors 5 --executor-cores 4";
    has(&shell.ok(described), &["worker-3", "Executors: 5, with 20 cores"]);

    shell.ok("kubectl spark completion >bin/kubectl_complete-spark && chmod +x bin/kubectl_complete-spark");
    has(&shell.ok("kubectl __complete spark kill b"), &["big\n:4"]);
    shell.ok("cp kubeconfig other && kubectl --kubeconfig other config set-context --current --namespace kube-public");
    shell.ok("kubectl --kubeconfig other config rename-context \"$(kubectl config current-context)\" public");
    let other = "--kubeconfig other --context public";
    has(&shell.fails(&format!("kubectl spark status big {other}")), &["no job big in namespace kube-public"]);
    has(&shell.ok(&format!("kubectl spark {other} status big -n {namespace}")), &["Queued"]);
    has(&shell.fails("kubectl spark list --context nowhere"), &["nowhere"]);

    assert_eq!(shell.ok("kubectl spark kill big"), "big killed\n");
    has(&submit.exits(1).err(), &["Killed: killed on request"]);
    let mut rerun = shell.start("kubectl spark rerun big");
    rerun.prints("Queued: needs");
    shell.ok("kubectl delete ssapp big");
    has(&rerun.exits(1).err(), &["big was deleted"]);

    shell.ok("kubectl spark submit --dry-run --executor-cores 64 hello.py >job.yaml");
    has(&shell.ok("kubectl apply -f job.yaml"), &["secret/hello-py-", "sparkapplication.sparkstandalone.io/hello-py-"]);
    has(&shell.fails("kubectl spark submit --dry-run=server --job-name Not_A_Name hello.py"), &["would refuse"]);
}

#[test]
#[ignore = "needs a cluster"]
fn the_submitter_role_is_enough_and_a_refused_secret_leaves_no_job() {
    let shell = Shell::new("cli-roles");
    shell.ok("kubectl create rolebinding submitter --clusterrole spark-submitter --user submitter");
    shell.ok(
        "kubectl create role jobs --verb create,get,list,watch,delete --resource sparkapplications.sparkstandalone.io",
    );
    shell.ok("kubectl create rolebinding jobs --role jobs --user no-secrets");
    wait::until("the role to apply", || shell.ok("kubectl auth can-i create ssapp --as no-secrets || true") == "yes\n");
    has(
        &shell.fails("kubectl spark submit --as no-secrets --executor-cores 64 hello.py"),
        &["forbidden", "was removed"],
    );
    assert_eq!(shell.ok("kubectl spark list"), "");

    let name =
        shell.ok("kubectl spark submit --as submitter --no-wait --name 'My Report' --executor-cores 64 hello.py");
    let name = name.trim();
    assert!(name.starts_with("my-report-"), "{name}");
    let status = || shell.ok(&format!("kubectl spark status --as submitter {name}"));
    wait::until("the job's reason to wait", || status().contains("no Worker is large enough"));
    has(&shell.fails("kubectl spark workers --as submitter"), &["forbidden", "cannot find the operator"]);
    has(&shell.ok(&format!("kubectl spark kill --as submitter {name}")), &["killed"]);
}
