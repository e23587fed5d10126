//! The name under which the launcher looks up the Master's Service.

/// Appends the cluster's domain to `host`, a name of the form `SERVICE.NAMESPACE.svc`, if the pod's `ndots` is so low
/// that musl would not apply the search list to it. Unlike glibc, musl does not use that list after a failed lookup.
pub fn qualify_service_name(host: &str, resolver_config: &str) -> String {
    let mut words = resolver_config.split_whitespace();
    let ndots = words.clone().rev().find_map(|word| word.strip_prefix("ndots:")?.parse().ok()).unwrap_or(1);
    match words.find_map(|word| word.strip_prefix("svc.")) {
        Some(domain) if host.ends_with(".svc") && host.matches('.').count() >= ndots => format!("{host}.{domain}"),
        _ => host.to_owned(),
    }
}

#[test]
fn a_service_name_is_qualified_only_if_musl_would_skip_the_search_list() {
    const SEARCH: &str = "search jobs.svc.k8s.example svc.k8s.example k8s.example\nnameserver 10.96.0.10\n";
    for (host, options, expected) in [
        ("master.spark.svc", "options ndots:5", "master.spark.svc"),
        ("master.spark.svc", "options ndots:3 edns0", "master.spark.svc"),
        ("master.spark.svc", "options edns0 ndots:2", "master.spark.svc.k8s.example"),
        ("master.spark.svc", "", "master.spark.svc.k8s.example"),
        ("127.0.0.1", "options ndots:1", "127.0.0.1"),
    ] {
        assert_eq!(qualify_service_name(host, &format!("{SEARCH}{options}")), expected, "{options}");
    }
    assert_eq!(qualify_service_name("master.spark.svc", ""), "master.spark.svc");
}
