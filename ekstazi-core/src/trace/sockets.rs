//! Tells an external server from one that the tests started themselves.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use ekstazi_base::exact_text;

#[derive(Debug, PartialEq)]
enum Address {
    Internet(SocketAddr),
    Local(String),
}

/// What is at the other end of a test's connection.
#[derive(Debug, PartialEq, Eq)]
pub enum Peer<Owner> {
    /// An external server, with the name for its key.
    Outside(String),
    /// The owners that bound the address. They, or the processes that they start, may be the server.
    Own(Vec<Owner>),
}

/// The addresses that an execution has bound, each with the owner that bound it. Addresses are given as Linux's
/// `sockaddr`.
#[derive(Debug)]
pub struct Sockets<Owner>(Vec<(Address, Owner)>);

impl<Owner: Copy> Sockets<Owner> {
    /// Takes every binding of the execution.
    pub fn new<'a>(bindings: impl Iterator<Item = (&'a [u8], Owner)>) -> Self {
        Self(bindings.filter_map(|(bytes, owner)| Some((address(bytes)?, owner))).collect())
    }

    /// The peer for a lookup of a host name. It is `None` if no name server is asked.
    pub fn resolver(&self, host: &str) -> Option<Peer<Owner>> {
        let is_local = host.is_empty() || host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok();
        (!is_local).then(|| Peer::Outside(format!("server:{host}:dns")))
    }

    /// The peer at an address. It is `None` if only the kernel answers there.
    pub fn peer(&self, target: &[u8]) -> Option<Peer<Owner>> {
        let target = address(target)?;
        let is_this_machine = |it: &SocketAddr| it.ip().is_loopback() || it.ip().is_unspecified();
        let serves = |bound: &Address| match (bound, &target) {
            // `localhost` is tried under both of its addresses.
            (Address::Internet(bound), Address::Internet(target))
                if is_this_machine(bound) && is_this_machine(target) =>
            {
                bound.port() == target.port()
            }
            _ => *bound == target,
        };
        let owners: Vec<Owner> = self.0.iter().filter(|(bound, _)| serves(bound)).map(|(_, owner)| *owner).collect();
        Some(match &target {
            _ if !owners.is_empty() => Peer::Own(owners),
            Address::Internet(target) => Peer::Outside(format!("server:{target}")),
            Address::Local(path) => Peer::Outside(format!("server:{path}")),
        })
    }
}

/// Reads a `sockaddr`. `AF_UNSPEC` (0) and `AF_NETLINK` (16), with which the C library lists interfaces, reach no
/// server.
fn address(bytes: &[u8]) -> Option<Address> {
    let (family, rest) = bytes.split_first_chunk::<2>()?;
    let port = || Some(u16::from_be_bytes(*rest.first_chunk()?));
    let ip: IpAddr = match u16::from_le_bytes(*family) {
        0 | 16 => return None,
        1 => return Some(Address::Local(exact_text::of_bytes(rest).trim_end_matches('\0').replace('\0', "@"))),
        2 => Ipv4Addr::from(*rest.get(2..)?.first_chunk::<4>()?).into(),
        10 => Ipv6Addr::from(*rest.get(6..)?.first_chunk::<16>()?).to_canonical(),
        other => return Some(Address::Local(format!("a socket of family {other}"))),
    };
    Some(Address::Internet(SocketAddr::new(ip, port()?)))
}
