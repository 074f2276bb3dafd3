//! Which addresses a model may reach: pure functions.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;

pub(super) const PORTS: [u16; 2] = [80, 443];
/// What IANA's special-purpose registries do not call globally reachable, and multicast.
const RESERVED: &[&str] = &[
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.0.2.0/24",
    "192.88.99.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "224.0.0.0/3",
    "2001::/23",
    "2001:db8::/32",
    "3fff::/20",
];

/// An IPv6 address that stands for an IPv4 one is judged as that.
pub(super) fn is_global(address: IpAddr) -> bool {
    let inner =
        |high: u16, low: u16| is_global(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into());
    if let IpAddr::V6(address) = address {
        match address.segments() {
            [0, 0, 0, 0, 0, 0xffff, high, low]
            | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
            | [0x2002, high, low, ..] => {
                return inner(high, low);
            }
            [0x2000..0x4000, ..] => {}
            _ => return false,
        }
    }
    !RESERVED.iter().flat_map(|range| range.parse::<IpNet>()).any(|range| range.contains(&address))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_global_addresses_pass_in_any_form() {
        assert!(RESERVED.iter().all(|range| range.parse::<IpNet>().is_ok()));
        let local = "0.0.0.0 127.8.0.1 10.1.1.1 100.100.100.200 169.254.169.254 172.31.0.1 192.168.1.1 198.19.0.1 224.0.0.1 \
            255.255.255.255 :: ::1 fe80::1 fd00:ec2::254 ff02::1 ::ffff:127.0.0.1 ::10.0.0.1 ::ffff:0:10.0.0.1 \
            64:ff9b::169.254.169.254 64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1";
        let global =
            "1.1.1.1 172.32.0.1 100.128.0.1 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::8.8.8.8 2002:808:808::";
        for (addresses, expected) in [(local, false), (global, true)] {
            for address in addresses.split_whitespace() {
                assert_eq!(is_global(address.parse().unwrap()), expected, "{address}");
            }
        }
    }
}
