//! Tells an external server from one that the tests started themselves.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use ekstazi_base::exact_text;

#[derive(Debug, PartialEq)]
enum Address {
    Internet(SocketAddr),
    Local(String),
}

impl Address {
    fn named(name: &str) -> Self {
        let internet = name.rsplit_once(':').and_then(|(host, port)| {
            let host: IpAddr = host.trim_matches(['[', ']']).split('%').next()?.parse().ok()?;
            Some(Self::Internet(SocketAddr::new(host.to_canonical(), port.parse().ok()?)))
        });
        internet.unwrap_or_else(|| Self::Local(name.to_owned()))
    }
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

    /// Adds a binding that a hook gives as text: a path, or an address and a port.
    pub fn add(&mut self, name: &str, owner: Owner) {
        self.0.push((Address::named(name), owner));
    }

    /// The owners that bound an address which is given as such a text.
    pub fn owners_of(&self, name: &str) -> Vec<Owner> {
        self.owners(&Address::named(name))
    }

    /// The name that a server at an address has if it is outside. It is `None` if only the kernel answers there.
    pub fn name_of(target: &[u8]) -> Option<String> {
        Some(match address(target)? {
            Address::Internet(target) => format!("server:{target}"),
            Address::Local(path) => format!("server:{path}"),
        })
    }

    /// The peer for a lookup of a host name. It is `None` if no name server is asked.
    pub fn resolver(&self, host: &str) -> Option<Peer<Owner>> {
        let is_local = host.is_empty() || host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok();
        (!is_local).then(|| Peer::Outside(format!("server:{host}:dns")))
    }

    /// The peer at an address. It is `None` if only the kernel answers there.
    pub fn peer(&self, target: &[u8]) -> Option<Peer<Owner>> {
        let owners = self.owners(&address(target)?);
        if owners.is_empty() { Self::name_of(target).map(Peer::Outside) } else { Some(Peer::Own(owners)) }
    }

    fn owners(&self, target: &Address) -> Vec<Owner> {
        let is_this_machine = |it: &SocketAddr| it.ip().is_loopback() || it.ip().is_unspecified();
        let serves = |bound: &Address| match (bound, target) {
            // `localhost` is tried under both of its addresses.
            (Address::Internet(bound), Address::Internet(target))
                if is_this_machine(bound) && is_this_machine(target) =>
            {
                bound.port() == target.port()
            }
            _ => bound == target,
        };
        self.0.iter().filter(|(bound, _)| serves(bound)).map(|(_, owner)| *owner).collect()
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
        // Linux and Windows have different numbers for IPv6.
        10 | 23 => Ipv6Addr::from(*rest.get(6..)?.first_chunk::<16>()?).to_canonical(),
        other => return Some(Address::Local(format!("a socket of family {other}"))),
    };
    Some(Address::Internet(SocketAddr::new(ip, port()?)))
}
