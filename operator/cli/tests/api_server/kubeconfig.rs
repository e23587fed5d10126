//! Kubeconfig files, contexts, namespaces and proxies.

use serde_json::json;

use crate::mock::{MockServer, PROXIED_HOST, Request};
use crate::objects::{serve_jobs, start_job_server};
use crate::plugin::Plugin;

/// Runs a command line that lists jobs, and returns its request for SparkApplications.
#[track_caller]
fn run_list(plugin: &Plugin, server: &MockServer, command_line: &str) -> Request {
    plugin.run(command_line).assert_success();
    server.list_requests("/sparkapplications").pop().unwrap()
}

#[test]
fn flags_select_the_context_the_namespace_and_the_user() {
    let server = start_job_server(Vec::new());
    let mut plugin = Plugin::new(&server);
    let context = json!({"name": "anonymous", "context": {"cluster": "mock", "namespace": ""}});
    plugin.kubeconfig["contexts"].as_array_mut().unwrap().push(context);
    for (command_line, scope, authorization, impersonated_user) in [
        ("list", "/namespaces/team", "Bearer static-token", ""),
        ("list -n other --as alice", "/namespaces/other", "Bearer static-token", "alice"),
        ("--context anonymous list", "/namespaces/default", "", ""),
        ("list -A", "", "Bearer static-token", ""),
    ] {
        let request = run_list(&plugin, &server, command_line);
        assert_eq!(request.path, format!("/apis/sparkstandalone.io/v1alpha1{scope}/sparkapplications"));
        assert_eq!(request.get_header("authorization"), authorization, "{command_line}");
        assert_eq!(request.get_header("impersonate-user"), impersonated_user, "{command_line}");
    }
    plugin.run("list --context nowhere").assert_failure(1, "no context \"nowhere\"");
    plugin.run("list --kubeconfig missing").assert_failure(1, "cannot read kubeconfig missing");
    assert_eq!(plugin.run("__complete list --context a").stdout, "anonymous\n:4\n");
}

#[test]
fn kubeconfig_list_is_merged_and_may_name_missing_files() {
    let server = start_job_server(Vec::new());
    let mut plugin = Plugin::new(&server);
    let context = json!({"name": "main", "context": {"cluster": "mock", "user": "user", "namespace": "first"}});
    plugin.write_file("first", &json!({"current-context": "", "contexts": [context]}).to_string());
    plugin.variables.push(("KUBECONFIG", "missing:first::.kube/config".to_owned()));
    assert!(run_list(&plugin, &server, "list").path.contains("/namespaces/first/"));
    assert!(run_list(&plugin, &server, "list --kubeconfig .kube/config").path.contains("/namespaces/team/"));
}

#[test]
fn invalid_kubeconfig_is_not_quoted() {
    let plugin = Plugin::new(&start_job_server(Vec::new()));
    plugin.write_file("invalid", "users:\n- name: user\n  user: {token: hunter2, exec: 1}\n");
    let output = plugin.run("list --kubeconfig invalid");
    output.assert_failure(1, "invalid: failed to parse kubeconfig");
    assert!(!output.stderr.contains("hunter2"), "{output:?}");
}

#[test]
fn proxy_url_is_used_with_its_credentials_despite_no_proxy() {
    let server = start_job_server(Vec::new());
    let (proxy, mut plugin) = (MockServer::start_proxy(server.address), Plugin::new(&server));
    plugin.cluster_mut()["proxy-url"] = json!(format!("http://user:password@{}", proxy.address));
    plugin.variables.push(("NO_PROXY", "127.0.0.1,".to_owned()));
    plugin.run("list").assert_success();
    let request = &proxy.list_requests(&server.address.to_string())[0];
    assert_eq!(
        (&*request.method, request.get_header("proxy-authorization")),
        ("CONNECT", "Basic dXNlcjpwYXNzd29yZA==")
    );
}

#[test]
fn https_proxy_is_used_except_for_loopback() {
    let server = start_job_server(Vec::new());
    let (proxy, mut plugin) = (MockServer::start_proxy(server.address), Plugin::new(&server));
    plugin.variables.push(("HTTPS_PROXY", proxy.address.to_string()));
    plugin.run("list").assert_success();
    assert!(proxy.list_requests("").is_empty());
    plugin.cluster_mut()["server"] = json!(format!("https://{PROXIED_HOST}"));
    plugin.run("list").assert_success();
    assert_eq!(proxy.list_requests("")[0].path, format!("{PROXIED_HOST}:443"));
}

#[test]
fn server_certificate_is_verified() {
    let server = start_job_server(Vec::new());
    let mut plugin = Plugin::new(&server);
    plugin.cluster_mut()["tls-server-name"] = json!("other.cluster.test");
    plugin.run("list").assert_failure(1, "invalid peer certificate");
    plugin.cluster_mut()["insecure-skip-tls-verify"] = json!(true);
    plugin.run("list").assert_success();
}

#[test]
fn credentials_are_not_sent_over_plain_http() {
    let server = MockServer::start_without_tls(|request| serve_jobs(request, &[]));
    let mut plugin = Plugin::new(&server);
    plugin.cluster_mut()["server"] = json!(format!("http://{}", server.address));
    assert_eq!(run_list(&plugin, &server, "list").get_header("authorization"), "");
}
