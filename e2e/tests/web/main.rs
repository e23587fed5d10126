//! The Master's page in a browser, its metrics in Prometheus, and its logs.
//!
//! Run `e2e/tests/web/tools` once first. Screenshots go to `tmp/screenshots` in the target folder.

mod browser;
mod monitoring;
mod process;

use browser::Browser;
use e2e::command::kubectl;
use e2e::{Fields, Job, Manifest, Namespace, Node, Value, json, operator, wait};
use monitoring::Prometheus;
use process::Forward;

const MARKUP: &str = "<img src=x onerror=alert(1)><b>bold</b>";
const SUBMISSION: &str = "driver-20200101000000-00001";
const SECRET: &str = "not-for-the-page";

/// One test, because all its parts look at the same jobs, whose JVMs take most of its time.
#[test]
#[ignore = "needs a cluster"]
fn real_jobs_show_on_the_page_in_json_in_metrics_and_in_logs() {
    let namespace = Namespace::new("web");
    let prometheus = Prometheus::start();
    // A standby has to ask the leader, so it covers both.
    let leader = operator::leader();
    let standby = operator::replicas().into_iter().find(|replica| *replica != leader).expect("a standby");
    let forward = Forward::new(&standby, 8080);
    let root = format!("http://{}/", forward.address);
    let mut browser = Browser::start();
    browser.open(&root);
    browser.evaluate("window.neverReloaded = true");
    prometheus.finds(&format!("count(spark_master_state{{state='ALIVE'}}) == {}", operator::replicas().len()));

    let etl = run_jobs(&namespace);
    check_master_page(&mut browser, &namespace);
    assert_eq!(browser.evaluate("window.neverReloaded"), true);
    check_looks(&mut browser, "master");
    check_json(&mut browser, &etl);
    check_metrics(&prometheus, &namespace);
    check_job_pages(&mut browser, &namespace, &root, &etl);
    check_markup(&mut browser, &namespace, &root);
    check_logs(&namespace);
    assert_eq!(browser.complaints, [""; 0]);

    browser.open(&format!("{root}jobs/{}/nightly-etl", namespace.name));
    etl.kill();
    browser.shows("h1", &["killed"]);
    etl.delete();
    browser.shows("h1", &["No such job"]);
    assert_eq!(browser.evaluate("document.getElementById('stale').hidden"), true);
    drop(forward);
    browser.wait("the warning that the page is stale", |browser| {
        browser.evaluate("document.getElementById('stale').hidden") == false
    });
}

/// Leaves two jobs running, two queued, one completed, and one failed after a relaunch. Gives one that runs.
fn run_jobs(namespace: &Namespace) -> Job {
    let submit = |name, steps: &[&str], spec| {
        let common = json!({"sparkConf": {"spark.e2e.text": SECRET}});
        namespace.submit(Manifest::steps(name, steps).with(common).with(spec))
    };
    let retry = json!({"restartPolicy": {"type": "OnFailure", "onFailureRetries": 1}});
    let (report, export) = (submit("daily-report", &["sleep=0"], json!({})), submit("export", &["sleep=1h"], retry));
    report.succeeds();
    export.fails("DriverFailed");
    let sized = |driver: u32, instances: u32, cores: u32| json!({"driver": {"cores": driver}, "executor": {"instances": instances, "cores": cores}});
    let etl = submit("nightly-etl", &["context", "wait=end", SECRET], sized(2, 2, 3));
    etl.executors(2);
    let mut stream = sized(2, 1, 4);
    stream["sparkConf"] = json!({"spark.app.name": "Clicks by region"});
    submit("clickstream", &["context", "wait=end"], stream).executors(1);
    submit("train-model", &[], sized(1, 2, 8)).queues();
    let submission = json!({"sparkstandalone.io/submission-id": SUBMISSION});
    let too_big = Manifest::idle("backfill").with(sized(1, 1, 64)).labelled(submission);
    namespace.submit(too_big).says(&["no Worker is large enough"]);
    etl
}

fn check_master_page(browser: &mut Browser, namespace: &Namespace) {
    browser.shows("#queue tr", &["train-model", &namespace.name, "queued", "needs 1 core", "the largest Worker has"]);
    browser.shows("#queue tr", &["backfill", "no Worker is large enough"]);
    browser.shows("#running tr", &["nightly-etl", "running", "\t2\t8\t"]);
    browser.shows("#running tr", &["clickstream", "Clicks by region", "\t1\t6\t"]);
    browser.shows("#finished tr", &["daily-report", "completed"]);
    browser.shows("#finished tr", &["export", "failed", "ValueError"]);

    // The picture agrees with where Kubernetes has the pods, and a block is as wide as its share of the cores.
    for (row, node) in Node::all().iter().enumerate() {
        let pods = e2e::Pod::list(&namespace.name, "spark-role")
            .into_iter()
            .filter(|pod| pod.is_running() && pod.node == node.name);
        let mut expected: Vec<_> = pods
            .map(|pod| {
                let (labels, annotations) = (pod.object.at("metadata.labels"), pod.object.at("metadata.annotations"));
                let job = labels["sparkstandalone.io/application"].as_str().expect("a job's name");
                format!("{job} {}0.00%", annotations["sparkstandalone.io/cores"].as_str().expect("cores"))
            })
            .collect();
        let blocks = format!("#workers tbody tr:nth-child({}) a[href*='{}']", row + 1, namespace.name);
        let describe = "a => a.href.baseVal.split('/').pop() + ' ' + a.querySelector('svg').getAttribute('width')";
        let drawn = browser.evaluate(&format!("[...document.querySelectorAll({blocks:?})].map({describe}).sort()"));
        expected.sort();
        assert_eq!(drawn, json!(expected));
    }
}

fn check_looks(browser: &mut Browser, page: &str) {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("screenshots");
    std::fs::create_dir_all(&folder).expect("a folder for screenshots");
    for (width, scheme) in [(400, "light"), (1200, "dark"), (1200, "light")] {
        browser.set_view(width, scheme);
        let red = |property| format!("Number(getComputedStyle(document.body).{property}.match(/\\d+/)[0])");
        let contrast = browser.evaluate(&format!("{} - {}", red("backgroundColor"), red("color")));
        assert!(contrast.as_i64().expect("a number") * if scheme == "light" { 1 } else { -1 } > 150, "{contrast}");
        assert_eq!(browser.evaluate("document.documentElement.scrollWidth"), width, "{page} overflows");
        browser.screenshot(&folder.join(format!("{page}-{scheme}-{width}.png")));
    }
}

fn check_json(browser: &mut Browser, etl: &Job) {
    let mut fetch = |path: &str| browser.evaluate(&format!("fetch({path:?}).then(response => response.json())"));
    let (all, status) = (fetch("json"), etl.status());
    let entry = |list: &str, id: &str| {
        let found = all.items(list).iter().find(|entry| entry["id"] == status[id]);
        found.unwrap_or_else(|| panic!("no {id} in {all:#}"))
    };
    let (application, driver) = (entry("activeapps", "sparkApplicationId"), entry("activedrivers", "driverId"));
    assert_eq!((application.text("name"), application.number("cores")), ("nightly-etl", 6));
    assert_eq!((driver.text("state"), driver.text("worker")), ("RUNNING", status.text("driverInfo.nodeName")));
    assert_eq!((application.number("memoryperexecutor"), driver.number("memory")), (512, 512));
    assert!(all.items("activedrivers").iter().any(|driver| driver["id"] == SUBMISSION), "{all:#}");
    assert_eq!(fetch("json/aliveworkers"), json!({"aliveworkers": Node::all().len()}));
    assert_eq!(fetch("json/clusterutilization").number("coresused"), 14);
    let overview = fetch("overview");
    assert_eq!(overview.text("leader"), operator::leader().name);
    assert!(!overview.to_string().contains(SECRET), "{overview}");
}

fn check_metrics(prometheus: &Prometheus, namespace: &Namespace) {
    prometheus.finds("sum(spark_master_state{state='ALIVE'}) == 1");
    prometheus.finds("sum(spark_master_cores_used) == 14");
    prometheus.finds("sum(spark_master_executors{state='running'}) == 3");
    prometheus.finds("sum(spark_master_jobs{state='queued'}) == 2");
    prometheus.counted("jobs_submitted_total", 6);
    prometheus.counted("jobs_finished_total{state='completed'}", 1);
    prometheus.counted("jobs_finished_total{state='failed'}", 1);
    prometheus.counted("relaunches_total", 1);
    prometheus.counted("time_to_place_seconds_count", 5);
    prometheus.counted("time_to_start_seconds_count", 5);
    prometheus.finds("spark_master_api_calls_total{result='ok'} > 0");
    prometheus.finds("ALERTS{alertname='SparkJobCanNeverFit', alertstate='pending'}");
    prometheus.assert_every_panel_has_data();
    monitoring::assert_metrics_pass_promtool_and_name_no(&namespace.name);
}

fn check_job_pages(browser: &mut Browser, namespace: &Namespace, root: &str, etl: &Job) {
    let page = |name: &str| format!("{root}jobs/{}/{name}", namespace.name);
    browser.click("#workers a[href$='/nightly-etl']", &page("nightly-etl"));
    browser.shows("#timeline", &["Submitted", "Started", etl.status().text("sparkApplicationId")]);
    for executor in etl.running_executors() {
        browser.shows("#executors tr", &[&format!("executor {}", executor.executor_id()), "running", &executor.node]);
    }
    check_looks(browser, "running");

    browser.evaluate("document.forms[0].q.value = 'Export failed'; document.forms[0].submit()");
    browser.arrive_at(&format!("{root}?q=Export+failed"));
    assert_eq!(browser.texts("td.name a"), ["export"]);
    browser.click("td.name a", &page("export"));
    browser.shows("#attempts tr", &["export-driver-2", "exited with code 1", "ValueError"]);
    browser.shows(".verdict", &["ValueError", "Next: "]);
    assert_eq!(browser.texts("#attempts tbody tr").len(), 2);
    check_looks(browser, "failed");
    browser.click("a.brand", root);
}

fn check_markup(browser: &mut Browser, namespace: &Namespace, root: &str) {
    let with =
        |name, key: &str| Manifest::idle(name).with(json!({"driver": {"cores": 64}, "sparkConf": {key: MARKUP}}));
    namespace.submit(with("named", "spark.app.name"));
    namespace.submit(with("invalid", "spark.executor.memoryOverhead"));
    browser.shows("#queue td.name", &[MARKUP]);
    browser.shows("#finished .message", &[MARKUP]);
    assert_eq!(browser.texts("main img, td b"), [""; 0]);
    for name in ["named", "invalid"] {
        browser.open(&format!("{root}jobs/{}/{name}", namespace.name));
        browser.shows(".summary", &[MARKUP]);
        assert_eq!(browser.texts("main img, main b"), [""; 0]);
    }
}

fn check_logs(namespace: &Namespace) {
    let log = operator::leader().log();
    assert!(!log.contains(SECRET));
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).expect("a line of JSON")).collect();
    let story = |name: &str| {
        let about = lines.iter().filter(|line| line["job"] == format!("{}/{name}", namespace.name));
        about.map(|line| line.text("message")).collect::<Vec<_>>().join("\n")
    };
    assert_eq!(story("export").matches("launching the driver").count(), 2, "{log}");
    assert!(story("export").contains("ValueError") && story("nightly-etl").contains("the driver registered"), "{log}");
}

#[test]
#[ignore = "needs a cluster"]
fn another_pod_reaches_the_metrics_but_not_the_page() {
    const PROBE: &str = "
import sys, urllib.request
for url in sys.argv[1:]:
    try: print('ANSWER', urllib.request.urlopen(url, timeout=5).status)
    except OSError as error: print('ANSWER', error)";
    let namespace = Namespace::new("web-closed");
    let cases = [("6066/metrics", "200"), ("8080/", "Connection refused"), ("6066/v1/overview", "HTTP Error 4")];
    let (mut urls, mut expected) = (Vec::new(), Vec::new());
    for replica in operator::replicas() {
        urls.extend(cases.map(|(path, _)| format!("http://{}:{path}", replica.object.text("status.podIP"))));
        expected.extend(cases.map(|(_, answer)| answer));
    }
    let command: Vec<_> = ["python3", "-uc", PROBE].into_iter().chain(urls.iter().map(String::as_str)).collect();
    let pod = namespace.start_pod("neighbour", &command, json!({}));
    let answers =
        wait::some("every answer", || Some(pod.printed("ANSWER")).filter(|answers| answers.len() == urls.len()));
    assert!(answers.iter().zip(expected).all(|(answer, expected)| answer.contains(expected)), "{urls:?}: {answers:?}");
}

#[test]
#[ignore = "needs a cluster"]
fn an_orphaned_companion_is_a_job_only_until_it_has_its_owner_again() {
    let namespace = Namespace::new("web-orphan");
    let job = namespace.submit(Manifest::idle("job"));
    job.finish();
    job.companion().succeeds();
    let forward = Forward::new(&operator::leader(), 8080);
    let owners = job.companion().object()["metadata"]["ownerReferences"].clone();
    for (owners, count) in [(Value::Null, 2), (owners, 1)] {
        let patch = json!({"metadata": {"ownerReferences": owners}}).to_string();
        kubectl(&["-n", &namespace.name, "patch", "ssdriver/job", "--type=merge", "-p", &patch]);
        wait::until(&format!("{count} jobs in the overview"), || {
            let overview = kubectl(&["--server", &format!("http://{}", forward.address), "get", "--raw", "/overview"]);
            let overview: Value = overview.parse().expect("JSON");
            overview.items("jobs").iter().filter(|job| job["namespace"] == namespace.name).count() == count
        });
    }
}
