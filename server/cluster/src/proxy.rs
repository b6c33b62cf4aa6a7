//! Chooses the proxy for a server by Go's rules, so that kubetf connects wherever kubectl does.
//!
//! Mirrors `Config.ProxyFunc` in `golang.org/x/net/http/httpproxy`.

use std::net::IpAddr;

use ipnet::IpNet;
use url::{Host, Url};

use crate::transport::ClientError;

/// A kubeconfig's `proxy-url` is used whatever the environment says.
pub(crate) fn proxy_for(
    server: &Url,
    proxy_url: Option<&str>,
    environment: impl Fn(&str) -> Option<String>,
) -> Result<Option<Url>, ClientError> {
    if let Some(proxy_url) = proxy_url {
        return Url::parse(proxy_url).map(Some).map_err(|_| ClientError::InvalidProxy);
    }

    let variable = |name: &str| {
        let spellings = [name.to_uppercase(), name.to_owned()];
        spellings.iter().filter_map(|name| environment(name)).find(|value| !value.is_empty())
    };
    let Some(proxy) = variable(&format!("{}_proxy", server.scheme())) else { return Ok(None) };
    if is_exempt(server, &variable("no_proxy").unwrap_or_default()) {
        return Ok(None);
    }
    let proxy = if proxy.contains("://") { proxy } else { format!("http://{proxy}") };
    // Go ignores a value that is not a URL.
    Ok(Url::parse(&proxy).ok())
}

fn is_exempt(server: &Url, no_proxy: &str) -> bool {
    let address = match server.host() {
        Some(Host::Ipv4(address)) => Some(IpAddr::V4(address)),
        Some(Host::Ipv6(address)) => Some(IpAddr::V6(address).to_canonical()),
        _ => None,
    };
    if server.host_str() == Some("localhost") || address.is_some_and(|ip| ip.is_loopback()) {
        return true;
    }
    let no_proxy = no_proxy.to_lowercase();
    no_proxy.split(',').any(|entry| covers(entry.trim(), server, address))
}

fn covers(entry: &str, server: &Url, address: Option<IpAddr>) -> bool {
    if entry == "*" {
        return true;
    }
    if let Ok(network) = entry.parse::<IpNet>() {
        return address.is_some_and(|address| network.contains(&address));
    }

    let (host, port) = match entry.rsplit_once(':') {
        Some((host, port)) if entry.parse::<IpAddr>().is_err() => (host, port),
        _ => (entry, ""),
    };
    if host.is_empty() || !port.is_empty() && port.parse().ok() != server.port_or_known_default() {
        return false;
    }
    if let Ok(listed) = host.trim_matches(['[', ']']).parse::<IpAddr>() {
        return address == Some(listed.to_canonical());
    }

    let Some(domain) = server.domain() else { return false };
    match host.strip_prefix("*.").or(host.strip_prefix('.')) {
        Some(parent) => domain.ends_with(&format!(".{parent}")),
        None => domain == host || domain.ends_with(&format!(".{host}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proxy(server: &str, proxy_url: Option<&str>, variables: &[(&str, &str)]) -> Option<String> {
        let environment = |name: &str| {
            variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string())
        };
        proxy_for(&server.parse().unwrap(), proxy_url, environment).unwrap().map(String::from)
    }

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        for (server, no_proxy, is_direct) in [
            ("https://localhost:6443", "", true),
            ("https://127.0.0.2:6443", "", true),
            ("https://[::1]:6443", "", true),
            ("https://api.example.com", "", false),
            ("https://api.example.com", " , ,", false),
            ("https://api.example.com", "other.test, *", true),
            ("https://api.example.com", "EXAMPLE.com,", true),
            ("https://example.com", "example.com", true),
            ("https://example.com", ".example.com", false),
            ("https://example.com", "*.example.com", false),
            ("https://api.example.com", "*.example.com", true),
            ("https://badexample.com", "example.com", false),
            ("https://api.example.com", "example.com:443", true),
            ("https://api.example.com:6443", "example.com:443", false),
            ("https://192.0.2.7:6443", "192.0.2.7", true),
            ("https://192.0.2.7:6443", "192.0.2.7:6443", true),
            ("https://192.0.2.7:6443", "192.0.2.7:443", false),
            ("https://192.0.2.7:6443", "192.0.2.0/24", true),
            ("https://192.0.2.7:6443", "198.51.100.0/24,2.7", false),
            ("https://[2001:db8::7]", "2001:db8::7", true),
            ("https://[2001:db8::7]", "[2001:db8::7]:443", true),
            ("https://[2001:db8::7]", "2001:db8::/32", true),
        ] {
            let variables = [("HTTPS_PROXY", "http://proxy.test"), ("no_proxy", no_proxy)];
            assert_eq!(proxy(server, None, &variables).is_none(), is_direct, "{server} {no_proxy}");
        }
    }

    #[test]
    fn the_kubeconfig_comes_first_and_then_the_variable_for_the_scheme() {
        let variables = [
            ("HTTPS_PROXY", ""),
            ("https_proxy", "secure.test:3128"),
            ("HTTP_PROXY", "plain.test"),
        ];
        let chosen = |server, proxy_url| proxy(server, proxy_url, &variables).unwrap();
        assert_eq!(chosen("https://api.test", None), "http://secure.test:3128/");
        assert_eq!(chosen("http://api.test", None), "http://plain.test/");
        assert_eq!(
            chosen("https://localhost", Some("socks5://own.test:1080")),
            "socks5://own.test:1080"
        );
        assert_eq!(proxy("https://api.test", None, &[("ALL_PROXY", "all.test")]), None);
    }
}
