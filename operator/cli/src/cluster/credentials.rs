//! Resolves a kubeconfig user to a static token or client certificate, which kube then only has to send.
//!
//! kube's own resolution differs from kubectl's. It runs an exec plugin three times for each client, lets it prompt
//! without a terminal, and renews neither a certificate nor a rejected token. It does not trim a token file. It
//! refreshes an OIDC token without saving the rotated refresh token, which invalidates the one in the kubeconfig.

use std::io::{ErrorKind, IsTerminal};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderValue;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::json;

/// A projected service account token is rotated on disk.
const TOKEN_FILE_RELOAD_INTERVAL: SignedDuration = SignedDuration::from_secs(60);

pub struct Credentials {
    /// Has no exec plugin, token file or auth provider.
    pub auth_info: AuthInfo,
    pub expires_at: Option<Timestamp>,
}

#[derive(Deserialize)]
struct ExecCredential {
    status: ExecCredentialStatus,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ExecCredentialStatus {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<String>,
}

/// If `is_quiet` is true, an exec plugin gets no standard input and its standard error is discarded.
pub fn resolve_credentials(user: &AuthInfo, is_quiet: bool) -> Result<Credentials> {
    let mut auth_info = AuthInfo { exec: None, token_file: None, auth_provider: None, ..user.clone() };
    let mut expires_at = None;
    let has_certificate = user.client_certificate.is_some() || user.client_certificate_data.is_some();
    let has_static_credentials = user.token.is_some() || user.username.is_some() || has_certificate;
    if let Some(path) = &user.token_file {
        let token = std::fs::read_to_string(path).with_context(|| format!("cannot read the token file {path}"))?;
        auth_info.token = Some(token.trim().into());
        expires_at = Some(Timestamp::now() + TOKEN_FILE_RELOAD_INTERVAL);
    } else if let Some(provider) = &user.auth_provider {
        ensure!(provider.name == "oidc", "auth-provider {:?} is not supported; use an exec plugin", provider.name);
        auth_info.token = provider.config.get("id-token").map(|token| token.as_str().into());
    } else if let Some(exec) = user.exec.as_ref().filter(|_| !has_static_credentials) {
        let status = run_exec_plugin(exec, is_quiet)?;
        let encode_pem = |pem: Option<String>| pem.filter(|pem| !pem.is_empty()).map(|pem| BASE64_STANDARD.encode(pem));
        auth_info.token = status.token.filter(|token| !token.is_empty()).map(Into::into);
        auth_info.client_certificate_data = encode_pem(status.client_certificate_data);
        auth_info.client_key_data = encode_pem(status.client_key_data).map(Into::into);
        ensure!(
            auth_info.token.is_some() || auth_info.client_certificate_data.is_some(),
            "the exec plugin returned neither a token nor a client certificate"
        );
        let expiration = status.expiration_timestamp.map(|text| text.parse()).transpose();
        expires_at = expiration.context("the exec plugin returned an invalid expirationTimestamp")?;
    }
    // kube panics on such a token.
    let is_invalid =
        auth_info.token.as_ref().is_some_and(|token| HeaderValue::from_str(token.expose_secret()).is_err());
    ensure!(!is_invalid, "the token has a character that is not valid in an HTTP header");
    Ok(Credentials { auth_info, expires_at })
}

/// Blocks the single-threaded runtime, so that no output is interleaved with a login prompt and no timeout cancels it.
fn run_exec_plugin(exec: &ExecConfig, is_quiet: bool) -> Result<ExecCredentialStatus> {
    let program = exec.command.as_ref().context("the exec plugin has no command")?;
    let has_terminal = !is_quiet && std::io::stdin().is_terminal();
    let is_interactive = match exec.interactive_mode {
        Some(ExecInteractiveMode::Never) => false,
        Some(ExecInteractiveMode::Always) if !has_terminal => {
            bail!("the exec plugin {program} has interactiveMode: Always, but standard input is not a terminal")
        }
        _ => has_terminal,
    };
    let mut exec_info =
        json!({"apiVersion": exec.api_version, "kind": "ExecCredential", "spec": {"interactive": is_interactive}});
    if let Some(cluster) = &exec.cluster {
        exec_info["spec"]["cluster"] = json!(cluster);
    }
    let output = Command::new(program)
        .args(exec.args.iter().flatten())
        .envs(exec.env.iter().flatten().filter_map(|variable| variable.get("name").zip(variable.get("value"))))
        .env("KUBERNETES_EXEC_INFO", exec_info.to_string())
        .stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() })
        .stderr(if is_quiet { Stdio::null() } else { Stdio::inherit() })
        .output()
        .map_err(|error| match &exec.install_hint {
            Some(hint) if error.kind() == ErrorKind::NotFound => anyhow!("{error}\n{hint}"),
            _ => error.into(),
        })
        .with_context(|| format!("cannot run the exec plugin {program}"))?;
    ensure!(output.status.success(), "the exec plugin {program} failed with {}", output.status);
    // The parser's error may quote the credentials.
    let credential: Option<ExecCredential> = serde_yaml::from_slice(&output.stdout).ok();
    Ok(credential.with_context(|| format!("the exec plugin {program} did not print an ExecCredential"))?.status)
}
