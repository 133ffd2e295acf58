//! Who may ask the server.

use std::net::IpAddr;

use axum::http::uri::Authority;

/// The one cookie that the server sets. Cookies ignore ports, so its name holds ours.
pub(crate) fn cookie_name(port: u16) -> String {
    format!("loopgate_{port}")
}

/// Whether `host` can only mean this machine.
pub(crate) fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || address(host).is_some_and(|ip| ip.is_loopback())
}

fn address(host: &str) -> Option<IpAddr> {
    host.trim_start_matches('[').trim_end_matches(']').parse().ok()
}

pub(crate) struct Access {
    /// The names besides loopback's by which the server may be called.
    pub(crate) names: Vec<String>,
    /// Required off loopback. As a BLAKE3 hash, whose comparison takes constant time.
    pub(crate) token: Option<blake3::Hash>,
}

impl Access {
    /// Another site can point its own name at us, but cannot make a browser send an address.
    pub(crate) fn knows_host(&self, header: &str) -> bool {
        let Ok(authority) = header.parse::<Authority>() else { return false };
        let host = authority.host();
        !header.contains('@')
            && (is_loopback(host)
                || self.token.is_some() && address(host).is_some()
                || self.names.iter().any(|name| name.eq_ignore_ascii_case(host)))
    }

    pub(crate) fn accepts(&self, presented: Option<&str>) -> bool {
        self.token
            .is_none_or(|token| presented.is_some_and(|it| blake3::hash(it.as_bytes()) == token))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_names_are_known() {
        let local = Access { names: Vec::new(), token: None };
        for host in ["localhost", "LOCALHOST:80", "127.0.0.1:9", "[::1]:9"] {
            assert!(local.knows_host(host), "{host}");
        }
        for host in ["", "example.org", "localhost.example.org", "a@localhost", "192.0.2.1"] {
            assert!(!local.knows_host(host), "{host}");
        }
        let open = Access { names: vec!["build".into()], token: Some(blake3::hash(b"right")) };
        assert!(open.knows_host("192.0.2.1:9") && open.knows_host("build:9"));
        assert!(!open.knows_host("example.org"));
        assert_eq!(
            [Some("right"), Some("wrong"), None].map(|it| open.accepts(it)),
            [true, false, false]
        );
    }
}
