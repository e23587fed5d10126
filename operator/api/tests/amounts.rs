//! Sizes, quantities and names.
use spark_standalone_api::{names, quantity, size};

#[test]
fn sizes_accept_spark_and_kubernetes_units() {
    let good = [
        ("512m", 512),
        ("512M", 512),
        ("2g", 2048),
        ("2gb", 2048),
        ("2 GB", 2048),
        ("2Gi", 2048),
        ("1.5g", 1536),
        ("1024", 1024),
        ("1t", 1 << 20),
        ("1025k", 2),
        ("1048576b", 1),
    ];
    for (text, mib) in good {
        assert_eq!(size::parse_mebibytes(text), Ok(mib), "{text}");
    }
    for text in ["", "g", "-1g", "1.2.3g", "2 cores", "1025t", "99999999999999999999999999999999999999999g", "２g"] {
        assert!(size::parse_mebibytes(text).is_err(), "{text}");
    }
}

#[test]
fn quantities_are_exact() {
    for (text, millis) in [("1", 1000), ("0.1", 100), (".5", 500), ("1200m", 1200), ("1n", 1), ("2e3", 2_000_000)] {
        assert_eq!(quantity::parse_millis(text), Ok(millis), "{text}");
    }
    let sizes = [("1.5Gi", 1_610_612_736), ("2G", 2_000_000_000), ("512m", 1), ("9007199254740993", (1 << 53) + 1)];
    for (text, bytes) in sizes {
        assert_eq!(quantity::parse_units(text), Ok(bytes), "{text}");
    }
    for text in ["", "2g", "-1", "1e", "16Ei", "1e127", "Mi"] {
        assert!(quantity::parse_units(text).is_err(), "{text}");
    }
}

#[test]
fn names_are_shortened_only_when_they_must_be() {
    let long = "a".repeat(63);
    assert_eq!(names::format_driver_pod_name(&long, 1), format!("{long}-driver"));
    assert_eq!(names::format_driver_pod_name("pi", 2), "pi-driver-2");
    assert_eq!(names::format_executor_pod_name("pi", "1234abcd-ef", 7), "pi-1234a-exec-7");
    let (one, other) = (names::append_suffix(&long, "-ui", 63), names::append_suffix(&long[1..], "-ui", 63));
    assert_eq!(one.len(), 63);
    assert!(one.ends_with("-ui"));
    assert_ne!(one, other);
}
