//! The Master's read-only web UI, and Spark's `/json`. Both are views of an [`Overview`].

mod format;
mod job_page;
mod json_stream;
mod layout;
mod master_page;
mod query;
mod spark_json;
mod workers;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, RawQuery};
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::middleware::map_response;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use maud::Html;
use spark_standalone_diagnostics::Overview;

use crate::json_stream::{JsonStream, stream_array, stream_object, stream_value};
use crate::layout::{JOB_TO_ROOT, MASTER_TO_ROOT};
use crate::query::Query;

/// Users choose names and messages, so this prevents unescaped markup from running or loading anything.
const SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const SPARK_JSON: &str = "text/json;charset=utf-8";

type OverviewResult = Result<Arc<Overview>, String>;

/// `overview` returns the leader's state, or the reason why it is unavailable.
pub fn routes<F>(overview: impl Fn() -> F + Clone + Send + Sync + 'static) -> Router
where
    F: Future<Output = Result<Arc<Overview>, String>> + Send,
{
    let (for_master, for_job, for_json, for_field) =
        (overview.clone(), overview.clone(), overview.clone(), overview.clone());
    let whole_json =
        get(move || async move { build_json_response(for_json().await, SPARK_JSON, spark_json::render_all_fields) });
    let json_field = get(move |Path(field): Path<String>| async move {
        build_json_response(for_field().await, SPARK_JSON, move |all| spark_json::render_named_field(all, &field))
    });
    let asset =
        |content_type, content: &'static str| get(move || async move { ([(CONTENT_TYPE, content_type)], content) });
    Router::new()
        .route(
            "/",
            get(move |RawQuery(query)| async move { serve_master_page(for_master().await, &Query::parse(query)) }),
        )
        .route(
            "/jobs/{namespace}/{name}",
            get(move |Path((namespace, name)): Path<(String, String)>, RawQuery(query)| async move {
                serve_job_page(for_job().await, &namespace, &name, &Query::parse(query))
            }),
        )
        .route("/json", whole_json.clone())
        .route("/json/", whole_json)
        .route("/json/{field}", json_field.clone())
        .route("/json/{field}/", json_field)
        .route("/overview", get(move || async move { build_overview_response(overview().await) }))
        .route("/style.css", asset("text/css; charset=utf-8", include_str!("../assets/style.css")))
        .route("/live.js", asset("text/javascript; charset=utf-8", include_str!("../assets/live.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("../assets/icon.svg")))
        .layer(map_response(|response: Response| async {
            let headers = [
                (CONTENT_SECURITY_POLICY, SECURITY_POLICY),
                (X_CONTENT_TYPE_OPTIONS, "nosniff"),
                (CACHE_CONTROL, "no-store"),
            ];
            (headers, response)
        }))
}

fn serve_master_page(overview: OverviewResult, query: &Query) -> Response {
    match overview {
        Ok(overview) => build_html_response(StatusCode::OK, master_page::render(&overview, query)),
        Err(error) => serve_no_leader_page(MASTER_TO_ROOT, &error),
    }
}

fn serve_job_page(overview: OverviewResult, namespace: &str, name: &str, query: &Query) -> Response {
    let overview = match overview {
        Ok(overview) => overview,
        Err(error) => return serve_no_leader_page(JOB_TO_ROOT, &error),
    };
    match overview.find_job(namespace, name) {
        Some(job) => build_html_response(StatusCode::OK, job_page::render(&overview, job, query)),
        None => {
            let error = format!("Namespace {namespace} has no job {name}. It may have been deleted.");
            build_html_response(StatusCode::NOT_FOUND, layout::render_notice(JOB_TO_ROOT, "No such job", &error))
        }
    }
}

fn serve_no_leader_page(root: &str, error: &str) -> Response {
    build_html_response(StatusCode::SERVICE_UNAVAILABLE, layout::render_notice(root, "Waiting for the leader", error))
}

fn build_html_response(status: StatusCode, markup: Html) -> Response {
    (status, axum::response::Html(markup.into_string())).into_response()
}

/// The overview itself, as `kubectl spark` and the other replicas read it.
pub fn build_overview_response(overview: OverviewResult) -> Response {
    build_json_response(
        overview,
        "application/json",
        |Overview { time, url, leader, leader_since, placement, workers, jobs }| {
            stream_object(vec![
                ("time", stream_value(time)),
                ("url", stream_value(url)),
                ("leader", stream_value(leader)),
                ("leaderSince", stream_value(leader_since)),
                ("placement", stream_value(placement)),
                ("workers", stream_array(workers.iter())),
                ("jobs", stream_array(jobs.iter())),
            ])
        },
    )
}

fn build_json_response(
    overview: OverviewResult,
    content_type: &'static str,
    render: impl for<'a> FnOnce(&'a Overview) -> JsonStream<'a> + Send + 'static,
) -> Response {
    match overview {
        Ok(overview) => ([(CONTENT_TYPE, content_type)], json_stream::stream_body(overview, render)).into_response(),
        Err(error) => (StatusCode::SERVICE_UNAVAILABLE, error).into_response(),
    }
}
