//! Selects the proxy by kubectl's rules, which are those of Go's `net/http`.
//!
//! kube's own selection applies `NO_PROXY` to `proxy-url`, proxies loopback addresses, does not match subdomains, and
//! fails on a trailing comma.

use std::net::IpAddr;

use anyhow::{Context, Result, ensure};
use http::Uri;
use hyper_util::client::proxy::matcher::Matcher;

/// `proxy_url` is the cluster's `proxy-url`, which overrides the environment variables that `get_variable` reads.
pub fn select_proxy(
    proxy_url: Option<String>,
    server: &Uri,
    get_variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Uri>> {
    if let Some(proxy_url) = proxy_url {
        return parse_proxy_url(&proxy_url).context("invalid proxy-url").map(Some);
    }
    let get_either_case =
        |name: &str| [name, &name.to_lowercase()].into_iter().filter_map(&get_variable).find(|value| !value.is_empty());
    let variable_name = if server.scheme_str() == Some("https") { "HTTPS_PROXY" } else { "HTTP_PROXY" };
    let no_proxy = get_either_case("NO_PROXY").unwrap_or_default();
    get_either_case(variable_name)
        .filter(|_| !is_loopback(server) && !matches_no_proxy(server, &no_proxy))
        .map(|proxy_url| parse_proxy_url(&proxy_url).with_context(|| format!("invalid {variable_name}")))
        .transpose()
}

/// The errors omit `text`, which may include a password.
fn parse_proxy_url(text: &str) -> Result<Uri> {
    let url: Uri = if text.contains("://") { text.parse()? } else { format!("http://{text}").parse()? };
    let is_supported = matches!(url.scheme_str(), Some("http" | "https" | "socks5" | "socks5h"));
    ensure!(is_supported, "the scheme must be http, https or socks5");
    Ok(url)
}

fn is_loopback(server: &Uri) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

fn matches_no_proxy(server: &Uri, no_proxy: &str) -> bool {
    let default_port = if server.scheme_str() == Some("https") { 443 } else { 80 };
    let port_suffix = format!(":{}", server.port_u16().unwrap_or(default_port));
    // `Matcher` supports neither `host:port` nor `*.domain`.
    let entries = no_proxy.split(',').map(|entry| {
        let entry = entry.trim();
        entry.strip_suffix(&port_suffix).unwrap_or(entry).trim_matches(['[', ']']).replace("*.", ".")
    });
    let matcher = Matcher::builder().all("http://proxy").no(Vec::from_iter(entries).join(",")).build_lossy();
    matcher.intercept(server).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn select(proxy_url: Option<&str>, server: &str, variables: &[(&str, &str)]) -> Result<Option<String>> {
        let get_variable = |name: &str| variables.iter().find(|entry| entry.0 == name).map(|entry| entry.1.to_owned());
        let proxy = select_proxy(proxy_url.map(Into::into), &server.parse()?, get_variable)?;
        Ok(proxy.map(|proxy| proxy.to_string()))
    }

    #[test]
    fn no_proxy_and_loopback_bypass_the_environment_proxy() {
        for (server, no_proxy, is_proxied) in [
            ("https://api.cluster.test", "", true),
            ("https://api.cluster.test", "other.test,", true),
            ("https://api.cluster.test", "other.test, cluster.test", false),
            ("https://api.cluster.test", "*.cluster.test", false),
            ("https://api.cluster.test", "*", false),
            ("https://api.cluster.test:6443", "api.cluster.test:6443", false),
            ("https://api.cluster.test:6443", "api.cluster.test:443", true),
            ("https://192.0.2.1", "192.0.2.0/24", false),
            ("https://[2001:db8::1]:6443", "[2001:db8::1]:6443", false),
            ("https://127.0.0.1:6443", "", false),
            ("https://[::1]:6443", "", false),
            ("https://localhost:6443", "", false),
            ("http://api.cluster.test", "", false),
        ] {
            let proxy = select(None, server, &[("https_proxy", "proxy.test:3128"), ("NO_PROXY", no_proxy)]).unwrap();
            assert_eq!(proxy.as_deref(), is_proxied.then_some("http://proxy.test:3128/"), "{server} {no_proxy}");
        }
    }

    #[test]
    fn proxy_url_overrides_the_environment() {
        let variables = [("HTTPS_PROXY", "http://other.test"), ("NO_PROXY", "*")];
        let proxy = select(Some("socks5://proxy.test:1080"), "https://127.0.0.1", &variables).unwrap();
        assert_eq!(proxy.as_deref(), Some("socks5://proxy.test:1080/"));
    }

    #[test]
    fn invalid_proxy_is_reported_without_its_password() {
        let error = select(None, "https://api.test", &[("HTTPS_PROXY", "ftp://user:hunter2@proxy.test")]).unwrap_err();
        assert_eq!(format!("{error:#}"), "invalid HTTPS_PROXY: the scheme must be http, https or socks5");
    }
}
