//! The routes, over overviews that are built from checkpoints.

mod fixtures;
mod pages;
mod spark_json;

use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::http::{Request, Response};
use spark_standalone_diagnostics::Overview;
use tower::ServiceExt;

async fn respond(overview: Result<Arc<Overview>, String>, path: &str) -> Response<Body> {
    let routes = spark_standalone_web::routes(move || std::future::ready(overview.clone()));
    routes.oneshot(Request::get(path).body(Body::empty()).unwrap()).await.unwrap()
}

async fn request(overview: Result<Arc<Overview>, String>, path: &str) -> Response<String> {
    let (head, body) = respond(overview, path).await.into_parts();
    Response::from_parts(head, String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().into()).unwrap())
}

async fn get(overview: &Arc<Overview>, path: &str) -> String {
    let response = request(Ok(overview.clone()), path).await;
    assert_eq!(response.status(), 200, "{path}");
    response.into_body()
}
