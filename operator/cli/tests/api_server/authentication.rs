//! Exec credential plugins, token files, and the renewal of credentials.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::mock::{IDENTITY, MockServer, Response, StreamEnd};
use crate::objects::{build_finished_job, build_job, serve_jobs, start_job_server};
use crate::plugin::{Plugin, wait_for_output};

/// Configures an exec plugin that prints `status`, in which `$run` is the number of the run. Each run appends its
/// `KUBERNETES_EXEC_INFO` to the file `runs`, and its standard input to the file `input`.
fn configure_exec_plugin(plugin: &mut Plugin, status: Value) {
    let credential =
        json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status});
    plugin.write_script(
        "login",
        &format!(
            "printf '%s\\n' \"$KUBERNETES_EXEC_INFO\" >>runs; cat >>input; run=$(grep -c . runs)\n\
             echo \"login $1 $REALM\" >&2\ncat <<EOF\n{credential}\nEOF"
        ),
    );
    let exec = json!({
        "apiVersion": "client.authentication.k8s.io/v1", "command": "login", "args": ["alice"],
        "env": [{"name": "REALM", "value": "test"}], "interactiveMode": "IfAvailable", "provideClusterInfo": true,
    });
    *plugin.user_mut() = json!({"token": "", "exec": exec});
}

fn list_authorizations(server: &MockServer) -> Vec<String> {
    server.list_requests("").iter().map(|request| request.get_header("authorization").to_owned()).collect()
}

#[test]
fn exec_plugin_runs_once_and_does_not_read_piped_input() {
    let server = start_job_server(Vec::new());
    let mut plugin = Plugin::new(&server);
    configure_exec_plugin(&mut plugin, json!({"token": "token-$run", "expirationTimestamp": "2999-01-01T00:00:00Z"}));
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(b"input of a script").unwrap();
    drop(writer);
    let output = wait_for_output(plugin.spawn("list", reader.into())).assert_success();
    assert_eq!(output.stderr, "login alice test\nNo jobs found.\n");
    assert_eq!(list_authorizations(&server), ["Bearer token-1"; 2]);
    let exec_info: Value = serde_json::from_str(&plugin.read_file("runs")).unwrap();
    assert_eq!(exec_info["spec"]["interactive"], false);
    assert_eq!(exec_info["spec"]["cluster"]["server"], format!("https://{}", server.address));
    assert_eq!(plugin.read_file("input"), "");
}

/// On Linux, the master side of a new pseudo-terminal is itself a terminal.
#[cfg(target_os = "linux")]
#[test]
fn interactive_exec_plugin_gets_the_terminal_except_during_completion() {
    let server = start_job_server(Vec::new());
    let mut plugin = Plugin::new(&server);
    configure_exec_plugin(&mut plugin, Value::Null);
    plugin.write_script(
        "login",
        r#"echo prompt >&2
        case $KUBERNETES_EXEC_INFO in *'"interactive":true'*) test -t 0 && token=terminal;; esac
        echo "{\"status\": {\"token\": \"${token:-none}\"}}""#,
    );
    let open_terminal = || Stdio::from(std::fs::File::open("/dev/ptmx").unwrap());
    assert!(wait_for_output(plugin.spawn("list", open_terminal())).assert_success().stderr.starts_with("prompt\n"));
    assert_eq!(wait_for_output(plugin.spawn("__complete kill a", open_terminal())).stderr, "");
    assert_eq!(list_authorizations(&server), ["Bearer terminal", "Bearer terminal", "Bearer none", "Bearer none"]);
    plugin.user_mut()["exec"]["interactiveMode"] = json!("Always");
    plugin.run("list").assert_failure(1, "standard input is not a terminal");
}

#[test]
fn exec_plugin_may_return_a_client_certificate() {
    let server = start_job_server(Vec::new());
    let mut plugin = Plugin::new(&server);
    let (certificate, key) = (IDENTITY.cert.pem(), IDENTITY.signing_key.serialize_pem());
    configure_exec_plugin(&mut plugin, json!({"clientCertificateData": certificate, "clientKeyData": key}));
    plugin.run("list").assert_success();
    assert_eq!(Vec::from_iter(server.list_requests("").iter().map(|it| it.has_client_certificate)), [true; 2]);
}

#[test]
fn expired_token_is_renewed_before_a_request() {
    let server = start_job_server(Vec::new());
    let mut plugin = Plugin::new(&server);
    configure_exec_plugin(&mut plugin, json!({"token": "token-$run", "expirationTimestamp": "2000-01-01T00:00:00Z"}));
    plugin.run("list").assert_success();
    let mut authorizations = list_authorizations(&server);
    authorizations.sort();
    assert_eq!(authorizations, ["Bearer token-1", "Bearer token-2"]);
}

#[test]
fn token_that_is_rejected_during_a_watch_is_renewed() {
    let job = build_job("etl", 1, "", json!({}));
    let server = MockServer::start(move |request| match request.get_parameter("resourceVersion") {
        "1" => Response::from_events(&[("MODIFIED", build_job("etl", 2, "", json!({})))], StreamEnd::Complete),
        "2" if request.get_header("authorization") == "Bearer token-1" => Response::from_status(401, "Unauthorized"),
        "2" => Response::from_events(&[("MODIFIED", build_finished_job("etl", 3, 0, "Killed", 0))], StreamEnd::Idle),
        _ => serve_jobs(request, std::slice::from_ref(&job)),
    });
    let mut plugin = Plugin::new(&server);
    configure_exec_plugin(&mut plugin, json!({"token": "token-$run"}));
    let output = plugin.run("kill etl").assert_success();
    assert_eq!((&*output.stdout, &*output.stderr), ("etl killed\n", "login alice test\nlogin alice test\n"));
    assert_eq!(list_authorizations(&server).last().unwrap(), "Bearer token-2");
}

#[test]
fn failure_of_an_exec_plugin_is_reported() {
    let mut plugin = Plugin::new(&start_job_server(Vec::new()));
    *plugin.user_mut() = json!({"exec": {"command": "login", "installHint": "Install the login tool."}});
    plugin.run("list").assert_failure(1, "Install the login tool.");
    plugin.write_script("login", "exit 3");
    plugin.run("list").assert_failure(1, "the exec plugin login failed with exit status: 3");
    plugin.write_script("login", "echo text");
    plugin.run("list").assert_failure(1, "did not print an ExecCredential");
}

#[test]
fn token_file_is_trimmed() {
    let server = start_job_server(Vec::new());
    let mut plugin = Plugin::new(&server);
    plugin.write_file(".kube/token", "file-token\n");
    *plugin.user_mut() = json!({"tokenFile": "token"});
    plugin.run("list").assert_success();
    assert_eq!(list_authorizations(&server), ["Bearer file-token"; 2]);
}

#[test]
fn expired_oidc_token_is_refreshed_by_kubectl_and_reloaded() {
    let server = MockServer::start(|request| match request.get_header("authorization") {
        "Bearer new-id-token" => serve_jobs(request, &[]),
        _ => Response::from_status(401, "Unauthorized"),
    });
    let mut plugin = Plugin::new(&server);
    *plugin.user_mut() = json!({"auth-provider": {"name": "oidc", "config": {"id-token": "old-id-token"}}});
    plugin.run("list").assert_failure(1, "rejected the credentials (401 Unauthorized)");
    plugin.write_script("kubectl", "sed s/old-id-token/new-id-token/ .kube/config >new && mv new .kube/config");
    plugin.run("list").assert_success();
}
