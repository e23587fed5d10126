//! The HTTP client's configuration.
use std::time::Duration;

use ureq::config::ConfigBuilder;
use ureq::typestate::AgentScope;

/// Returns a client configuration in which `timeout` covers the name lookup, the connection and the whole response.
///
/// Connections are not reused, so a retry through the Master's Service can reach another replica. The job's
/// `HTTP_PROXY` is ignored.
pub fn configure_client(timeout: Duration) -> ConfigBuilder<AgentScope> {
    ureq::Agent::config_builder()
        .timeout_global(Some(timeout))
        .proxy(None)
        .max_redirects(0)
        .max_idle_connections(0)
        .http_status_as_error(false)
}

/// Puts an IPv6 address in brackets.
pub fn format_host(host: &str) -> String {
    if host.contains(':') { format!("[{host}]") } else { host.to_owned() }
}

/// Limits host name lookups to the two services that are built into glibc since version 2.34.
///
/// For any other service in the image's `nsswitch.conf`, a static binary would load a module that was built for the
/// image's glibc, and could crash.
pub fn restrict_name_services() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "no crate wraps this function")]
    {
        use std::ffi::{c_char, c_int};
        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
        }
        // SAFETY: both arguments are static NUL-terminated strings, and no thread has started a lookup yet.
        unsafe { __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr()) };
    }
}
