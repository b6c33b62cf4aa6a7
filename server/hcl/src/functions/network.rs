//! The `cidr` functions.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use bigdecimal::ToPrimitive;
use ipnet::IpNet;

use super::arguments::{CallResult, Invocation, integer};

/// An IPv4 or IPv6 network, with its addresses as numbers.
#[derive(Clone, Copy)]
struct Network {
    first: u128,
    prefix: u32,
    /// The number of bits in an address: 32 or 128.
    width: u32,
}

pub(super) fn cidrhost(call: &mut Invocation) -> CallResult {
    let network = Network::parse(call)?;
    let number = call.number(1)?;
    let host = match number.to_i128() {
        Some(host) if number.is_integer() => host,
        _ => return Err("a whole number is required".into()),
    };

    // A negative number counts back from the end of the network.

    let last = network.last_offset();
    let offset = if host < 0 {
        last.checked_sub((host + 1).unsigned_abs())
    } else {
        Some(host.unsigned_abs())
    };
    let offset = offset.filter(|offset| *offset <= last).ok_or("the network has no such host")?;
    Ok(call.string(network.address(network.first + offset).to_string()))
}

pub(super) fn cidrnetmask(call: &mut Invocation) -> CallResult {
    let network = Network::parse(call)?;
    if network.width != 32 {
        return Err("IPv6 has no netmask".into());
    }
    Ok(call.string(network.address(!network.last_offset()).to_string()))
}

pub(super) fn cidrsubnet(call: &mut Invocation) -> CallResult {
    let network = Network::parse(call)?;
    let subnet = network.narrowed(call.integer(1)?)?;
    let number = call.integer(2)?;
    let number = u128::try_from(number).map_err(|_| call.unsupported("with a negative number"))?;
    let offset = number
        .checked_mul(subnet.last_offset().saturating_add(1))
        .filter(|offset| *offset <= network.last_offset())
        .ok_or("the network has no such subnet")?;
    Ok(call.string(subnet.text_at(network.first + offset)))
}

pub(super) fn cidrsubnets(call: &mut Invocation) -> CallResult {
    let network = Network::parse(call)?;
    let mut subnets = Vec::new();
    let mut first_free = Some(0_u128);
    for argument in &call.args[1..] {
        let bits = integer(argument)?;
        if !(1..=32).contains(&bits) {
            return Err("a subnet takes 1 to 32 bits".into());
        }
        let subnet = network.narrowed(bits)?;
        let size = subnet.last_offset() + 1;
        let offset = first_free
            .and_then(|free| free.checked_next_multiple_of(size))
            .filter(|offset| *offset <= network.last_offset())
            .ok_or("the network has no room left")?;
        first_free = offset.checked_add(size);
        subnets.push(call.string(subnet.text_at(network.first + offset)));
    }
    Ok(call.list(subnets))
}

impl Network {
    fn parse(call: &Invocation) -> CallResult<Network> {
        let network: IpNet = call.text(0)?.parse().map_err(|_| "the text is not a CIDR prefix")?;
        let first = match network.network() {
            IpAddr::V4(address) => address.to_bits().into(),
            IpAddr::V6(address) if address.to_ipv4_mapped().is_some() => {
                return Err(call.unsupported("of mapped IPv4"));
            }
            IpAddr::V6(address) => address.to_bits(),
        };
        Ok(Network {
            first,
            prefix: network.prefix_len().into(),
            width: network.max_prefix_len().into(),
        })
    }

    fn narrowed(self, bits: i64) -> CallResult<Network> {
        let prefix = u32::try_from(bits).ok().and_then(|bits| self.prefix.checked_add(bits));
        match prefix {
            Some(prefix) if prefix <= self.width => Ok(Network { prefix, ..self }),
            _ => Err("the prefix cannot be that long".into()),
        }
    }

    fn last_offset(self) -> u128 {
        u128::MAX.checked_shr(128 - (self.width - self.prefix)).unwrap_or(0)
    }

    fn address(self, bits: u128) -> IpAddr {
        if self.width == 32 {
            Ipv4Addr::from_bits(bits as u32).into()
        } else {
            Ipv6Addr::from_bits(bits).into()
        }
    }

    fn text_at(self, first: u128) -> String {
        format!("{}/{}", self.address(first), self.prefix)
    }
}
