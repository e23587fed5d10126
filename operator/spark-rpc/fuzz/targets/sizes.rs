//! Spark's sizes and Kubernetes' quantities. They are included as source because their crate would build all of kube.
#![no_main]

#[path = "../../../api/src/quantity.rs"]
mod quantity;
#[path = "../../../api/src/size.rs"]
mod size;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let from_bytes = size::parse_mebibytes_from_bytes(text);
    if let Ok(mebibytes) = size::parse_mebibytes(text) {
        assert_eq!(size::parse_mebibytes(&format!("{mebibytes}m")), Ok(mebibytes));
        assert!(from_bytes.unwrap() <= mebibytes);
    }
    if let (Ok(millis), Ok(units)) = (quantity::parse_millis(text), quantity::parse_units(text)) {
        assert_eq!(millis.div_ceil(1000), units);
    }
});
