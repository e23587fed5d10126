//! The HTML. The end-to-end suite `web` shows it to a browser.

use std::sync::Arc;

use futures::TryStreamExt;
use spark_standalone_diagnostics::{JobState, Overview};

use crate::fixtures::{MARKUP, build_large_overview, build_small_overview};
use crate::{get, request, respond};

/// The names in the first column of a list of jobs.
fn list_job_names<'a>(page: &'a str, list: &str) -> Vec<&'a str> {
    let section = page.split(&format!(r#"<section id="{list}">"#)).nth(1).unwrap().split("</section>").next().unwrap();
    section.split(r#"href="jobs/jobs/"#).skip(1).map(|rest| rest.split('"').next().unwrap()).collect()
}

#[tokio::test]
async fn each_job_is_in_its_list_and_the_filter_narrows_them() {
    let overview = build_small_overview();
    for (query, expected) in [
        ("", "job-3 | job-2 | job-1 job-0"),
        ("q=FAILED", " |  | job-1"),
        ("q=+jobs%2F+w0+", " | job-2 | "),
        ("q=w", " |  | "),
        ("q=driver-19700101000005", " |  | job-1"),
    ] {
        let page = get(&overview, &format!("/?{query}")).await;
        assert_eq!(
            ["queue", "running", "finished"].map(|list| list_job_names(&page, list).join(" ")).join(" | "),
            expected
        );
    }
    assert!(get(&overview, "/").await.contains("needs 5 cores and 1Gi for the driver; the largest Worker has 4 cores"));
}

#[tokio::test]
async fn job_page_lists_events_in_chronological_order() {
    let page = get(&build_small_overview(), "/jobs/jobs/job-2").await;
    let mut rest = page.as_str();
    let events = ["Submitted", "Started", "Attempt 1 ended", "Attempt 2 started on w0", "Registered as app-"];
    for part in events.into_iter().chain(["job-2-driver-2", "exited with code 7", "executor 0"]) {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no {part} in {rest}")).1;
    }
}

#[tokio::test]
async fn job_page_shows_the_hint_and_the_desired_executor_count() {
    let overview = build_small_overview();
    let failed_page = get(&overview, "/jobs/jobs/job-1").await;
    assert!(failed_page.contains("<p>the driver exited with code 3</p>"), "{failed_page}");
    assert!(failed_page.contains("log with <code>kubectl spark logs</code>"), "{failed_page}");
    assert!(get(&overview, "/jobs/jobs/job-2").await.contains(">1 of 2<"));
}

#[tokio::test]
async fn user_text_is_escaped_and_links_are_relative() {
    let mut overview = Arc::unwrap_or_clone(build_small_overview());
    overview.jobs.iter_mut().for_each(|job| job.message = MARKUP.to_owned().into());
    let (overview, encoded) = (Arc::new(overview), "%22%3E%3Cimg%20src=x%3E");
    for (overview, path, status) in [
        (Ok(overview.clone()), format!("/?q={encoded}"), 200),
        (Ok(overview.clone()), "/".into(), 200),
        (Ok(overview.clone()), "/jobs/jobs/job-2".into(), 200),
        (Ok(overview.clone()), format!("/jobs/jobs/{encoded}"), 404),
        (Err(MARKUP.into()), "/".into(), 503),
        (Err(MARKUP.into()), "/jobs/jobs/job-2".into(), 503),
    ] {
        let response = request(overview, &path).await;
        assert_eq!(response.status(), status, "{path}");
        assert!(response.headers()["content-security-policy"].to_str().unwrap().starts_with("default-src 'none';"));
        let page = response.body();
        assert!(page.contains("&quot;&gt;&lt;img src=x") && !page.contains("<img src=x"), "{page}");
        assert!(!page.contains(r#"="/"#) && !page.contains(r#"="http"#), "{page}");
    }
}

#[tokio::test]
async fn overview_round_trips_and_is_unavailable_without_a_leader() {
    let overview = build_small_overview();
    assert_eq!(get(&overview, "/overview").await, serde_json::to_string(&*overview).unwrap() + "\n");
    assert_eq!(serde_json::from_str::<Overview>(&get(&overview, "/overview").await).unwrap(), *overview);
    for path in ["/overview", "/json/", "/json/status"] {
        let response = request(Err("no leader".into()), path).await;
        assert_eq!((response.status().as_u16(), response.body().as_str()), (503, "no leader"));
    }
}

#[tokio::test]
async fn json_of_five_thousand_jobs_is_streamed_in_small_chunks() {
    let overview = build_large_overview();
    for (path, list) in [("/overview", "jobs"), ("/json/", "activedrivers")] {
        let body = respond(Ok(overview.clone()), path).await.into_body();
        let chunks: Vec<_> = body.into_data_stream().try_collect().await.unwrap();
        assert!(chunks.iter().all(|chunk| chunk.len() < 64 << 10), "{path}");
        let document: serde_json::Value = serde_json::from_slice(&chunks.concat()).unwrap();
        assert_eq!(document[list].as_array().unwrap().len(), 5000, "{path}");
    }
}

#[tokio::test]
async fn five_thousand_jobs_make_a_bounded_page() {
    let overview = build_large_overview();
    assert_eq!(overview.jobs.iter().filter(|job| job.state == JobState::Starting).count(), 800);

    for path in ["/", "/?q=job-49", "/jobs/jobs/job-4999"] {
        let size = get(&overview, path).await.len();
        assert!(size < 300_000, "{path} has {size} bytes");
    }
    for (number, first) in [("", 800), ("0", 800), ("-1", 800), ("2", 850), ("18446744073709551615", 4950)] {
        let page = get(&overview, &format!("/?q=queued&queue={number}")).await;
        assert_eq!(
            list_job_names(&page, "queue"),
            (first..first + 50).map(|id| format!("job-{id}")).collect::<Vec<_>>()
        );
        assert!(page.contains("?q=queued&amp;queue=") && page.contains(" of 4200"));
    }
}
