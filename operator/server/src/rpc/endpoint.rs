//! Converts between the RPC types of a driver's endpoint and their stored format.

use std::net::IpAddr;

use spark_rpc::{Address, Dialect, Encryption};
use spark_standalone_api::stored::{self, HostPort};

use crate::controller::DriverEndpoint;

pub fn build_endpoint(
    Address { host, port }: Address,
    route: Option<IpAddr>,
    dialect: Dialect,
    encryption: Option<Encryption>,
) -> DriverEndpoint {
    let encryption = encryption.map(|encryption| match encryption {
        Encryption::AesCtrV1 => stored::Encryption::AesCtrV1,
        Encryption::AesCtrV2 => stored::Encryption::AesCtrV2,
    });
    DriverEndpoint { version: Default::default(), address: HostPort { host, port }, route, dialect, encryption }
}

pub fn get_address(endpoint: &DriverEndpoint) -> Address {
    Address { host: endpoint.address.host.clone(), port: endpoint.address.port }
}

pub fn get_encryption(endpoint: &DriverEndpoint) -> Option<Encryption> {
    endpoint.encryption.map(|encryption| match encryption {
        stored::Encryption::AesCtrV1 => Encryption::AesCtrV1,
        stored::Encryption::AesCtrV2 => Encryption::AesCtrV2,
    })
}
