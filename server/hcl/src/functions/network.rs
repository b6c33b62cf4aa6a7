//! The `cidr` functions.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use bigdecimal::ToPrimitive;
use ipnet::IpNet;

use super::arguments::{CallResult, Invocation, integer};

/// A network, with addresses of either family as numbers.
#[derive(Clone, Copy)]
struct Network {
    first: u128,
    prefix: u32,
    width: u32,
}

pub(super) fn cidrhost(call: &mut Invocation) -> CallResult {
    let (network, number) = (Network::parse(call)?, call.number(1)?);
    let host =
        number.to_i128().filter(|_| number.is_integer()).ok_or("a whole number is required")?;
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
    let network = Some(Network::parse(call)?)
        .filter(|network| network.width == 32)
        .ok_or("IPv6 has no netmask")?;
    Ok(call.string(network.address(!network.last_offset()).to_string()))
}

pub(super) fn cidrsubnet(call: &mut Invocation) -> CallResult {
    let network = Network::parse(call)?;
    let (subnet, number) = (network.narrowed(call.integer(1)?)?, call.integer(2)?);
    let number = u128::try_from(number).map_err(|_| call.unsupported("with a negative number"))?;
    let offset = number
        .checked_mul(subnet.last_offset().saturating_add(1))
        .filter(|at| *at <= network.last_offset());
    Ok(call.string(subnet.text_at(network.first + offset.ok_or("the network has no such subnet")?)))
}

pub(super) fn cidrsubnets(call: &mut Invocation) -> CallResult {
    let network = Network::parse(call)?;
    let mut free = Some(0_u128);
    let subnets = call.args[1..].iter().map(|bits| {
        let bits = Some(integer(bits)?)
            .filter(|bits| (1..=32).contains(bits))
            .ok_or("a subnet takes 1 to 32 bits")?;
        let subnet = network.narrowed(bits)?;
        let size = subnet.last_offset() + 1;
        let offset = free
            .and_then(|free| free.checked_next_multiple_of(size))
            .filter(|at| *at <= network.last_offset());
        let offset = offset.ok_or("the network has no room left")?;
        free = offset.checked_add(size);
        Ok(call.string(subnet.text_at(network.first + offset)))
    });
    Ok(call.list(subnets.collect::<CallResult<Vec<_>>>()?))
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
        Ok(Network {
            prefix: prefix
                .filter(|prefix| *prefix <= self.width)
                .ok_or("the prefix cannot be that long")?,
            ..self
        })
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
