//! What every HTTP client of bitgym needs: the address, the proxy, the certificates to trust, and
//! `Retry-After`. Only the binary is meant to use it from outside.

use std::env;
use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use bitgym_gym::text::printable;
use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Proxy, ProxyProtocol};

use crate::{Error, Result};

/// Normalises what a user may paste into the base URL of the service.
pub(crate) fn address(given: &str) -> Result<(String, Uri)> {
    let url = given.split('#').next().unwrap_or_default().trim().trim_end_matches('/');
    // Only these two suffixes are stripped, since a service may itself be mounted under `/replays`.
    let url =
        ["/api/v1/replays", "/api/v1"].iter().find_map(|end| url.strip_suffix(end)).unwrap_or(url);
    let url = if url.contains("://") { url.to_owned() } else { format!("http://{url}") };
    let is_usable = |uri: &Uri| {
        matches!(uri.scheme_str(), Some("http" | "https"))
            && uri.host().is_some_and(|host| !host.is_empty())
            && uri.query().is_none()
    };
    match url.parse().ok().filter(is_usable) {
        Some(uri) => Ok((url, uri)),
        None => Err(Error::Invalid(format!(
            "`{}` is no address such as http://localhost:7474",
            printable(&url)
        ))),
    }
}

/// An HTTP client for `service`, as the environment sets it up. A request may take `timeout`.
pub fn agent(service: &Uri, timeout: Duration) -> Result<Agent> {
    let proxy = proxy(service, |name| env::var(name).ok())?;
    let uses_tls = service.scheme_str() == Some("https")
        || proxy.as_ref().is_some_and(|proxy| proxy.protocol() == ProxyProtocol::Https);
    let roots = if uses_tls { roots()? } else { RootCerts::WebPki };
    let config = Agent::config_builder()
        .http_status_as_error(false)
        // Following a redirect would send the token to another server.
        .max_redirects(0)
        .proxy(proxy)
        .tls_config(TlsConfig::builder().root_certs(roots).build())
        .timeout_connect(Some(Duration::from_secs(5)))
        .timeout_global(Some(timeout));
    Ok(config.build().into())
}

/// Reads a `Retry-After` header, which is a number of seconds or a date.
pub fn retry_after(value: &str) -> Option<Duration> {
    let seconds = value.parse().ok().and_then(|it| Duration::try_from_secs_f64(it).ok());
    seconds
        .or_else(|| httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok())
}

/// The certificates of `SSL_CERT_FILE` and `SSL_CERT_DIR`, or else the system's. A system that has
/// none, as in a bare container, gets Mozilla's.
fn roots() -> Result<RootCerts> {
    let found = rustls_native_certs::load_native_certs();
    if !found.certs.is_empty() {
        return Ok(found.certs.iter().map(|der| Certificate::from_der(der).to_owned()).into());
    }
    let is_set = |name: &&str| env::var_os(name).is_some_and(|value| !value.is_empty());
    let Some(name) = ["SSL_CERT_FILE", "SSL_CERT_DIR"].into_iter().find(is_set) else {
        return Ok(RootCerts::WebPki);
    };
    let cause =
        found.errors.first().map_or("it holds none in PEM form".into(), ToString::to_string);
    Err(Error::Invalid(format!("{name} gives no certificate: {}", printable(&cause))))
}

/// Chooses a proxy by curl's rules. ureq's own choice would use any proxy variable for any scheme.
fn proxy(service: &Uri, variable: impl Fn(&str) -> Option<String>) -> Result<Option<Proxy>> {
    let in_either_case = |name: &str| {
        [name.to_owned(), name.to_uppercase()].into_iter().find_map(|name| {
            variable(&name).filter(|value| !value.trim().is_empty()).map(|value| (name, value))
        })
    };
    let host = service.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
    let exempt = in_either_case("no_proxy").unwrap_or_default().1.to_lowercase();
    let mut exempt = exempt.split([',', ' ']).chain(["localhost", "127.0.0.0/8", "::1"]);
    if exempt.any(|entry| covers(entry, &host, service.port_u16())) {
        return Ok(None);
    }
    let scheme_variable = format!("{}_proxy", service.scheme_str().unwrap_or_default());
    let Some((name, value)) =
        in_either_case(&scheme_variable).or_else(|| in_either_case("all_proxy"))
    else {
        return Ok(None);
    };
    let is_http =
        |proxy: &Proxy| matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https);
    // The value is not shown, since it may hold a password.
    Proxy::new(value.trim()).ok().filter(is_http).map(Some).ok_or_else(|| {
        Error::Invalid(format!(
            "{name} is no HTTP proxy such as http://proxy:3128; unset it, or add {host} to NO_PROXY"
        ))
    })
}

/// Whether an entry of `NO_PROXY` matches a host. An entry is `*`, a domain, an IP address or a
/// CIDR network.
fn covers(entry: &str, host: &str, port: Option<u16>) -> bool {
    let entry = port.and_then(|port| entry.strip_suffix(&format!(":{port}"))).unwrap_or(entry);
    let Ok(address) = host.parse::<IpAddr>() else {
        let domain = entry.trim_start_matches(['*', '.']);
        return entry == "*" || host == domain || host.ends_with(&format!(".{domain}"));
    };
    let (network, prefix) = entry.split_once('/').unwrap_or((entry, "128"));
    let difference = match (address, network.trim_matches(['[', ']']).parse()) {
        (IpAddr::V4(a), Ok(IpAddr::V4(b))) => u128::from(a.to_bits() ^ b.to_bits()) << 96,
        (IpAddr::V6(a), Ok(IpAddr::V6(b))) => a.to_bits() ^ b.to_bits(),
        _ => return entry == "*",
    };
    prefix.parse().is_ok_and(|prefix: u32| difference.leading_zeros() >= prefix)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The proxy's host, under variables that are written as `A=1|B=2`.
    fn chosen(url: &str, variables: &str) -> Result<Option<String>> {
        let variable = |name: &str| {
            let mut pairs = variables.split('|').filter_map(|pair| pair.split_once('='));
            pairs.find(|&(key, _)| key == name).map(|(_, value)| value.to_owned())
        };
        Ok(proxy(&address(url)?.1, variable)?.map(|proxy| proxy.host().to_owned()))
    }

    #[test]
    fn a_proxy_is_chosen_by_the_scheme() {
        for (url, variables, expected) in [
            ("http://lab", "HTTPS_PROXY=tls", None),
            ("https://lab", "HTTP_PROXY=plain", None),
            ("http://lab", "HTTPS_PROXY=tls|HTTP_PROXY=plain|ALL_PROXY=all", Some("plain")),
            ("https://lab", "HTTPS_PROXY=tls|HTTP_PROXY=plain|ALL_PROXY=all", Some("tls")),
            ("https://lab", "HTTPS_PROXY=upper|https_proxy=http://lower:3128", Some("lower")),
            ("https://lab", "https_proxy=|all_proxy=all", Some("all")),
        ] {
            assert_eq!(chosen(url, variables).unwrap().as_deref(), expected, "{url} {variables}");
        }
        let error = chosen("lab", "ALL_PROXY=socks5://me:secret@far").unwrap_err().to_string();
        assert!(error.starts_with("ALL_PROXY is no HTTP proxy") && !error.contains("secret"));
    }

    #[test]
    fn loopback_and_the_hosts_of_no_proxy_are_reached_directly() {
        for (url, exempt, is_direct) in [
            ("localhost:7474", "", true),
            ("127.0.0.2", "", true),
            ("[::1]:7474", "", true),
            ("127.example", "", false),
            ("lab.example", "*", true),
            ("a.Lab.example", "other, lab.EXAMPLE", true),
            ("lab.example", ".lab.example", true),
            ("biglab.example", "lab.example", false),
            ("lab:7474", "lab:7474", true),
            ("lab:7474", "lab:80", false),
            ("10.1.2.3", "10.0.0.0/8", true),
            ("11.1.2.3", "10.0.0.0/8,11.1.2.4,2.3", false),
            ("[fd00::5]", "fd00::/8", true),
        ] {
            let proxy = chosen(url, &format!("http_proxy=far|NO_PROXY={exempt}")).unwrap();
            assert_eq!(proxy.is_none(), is_direct, "{url} {exempt}");
        }
    }

    #[test]
    fn an_address_keeps_its_sub_path() {
        for end in ["", "/", "/#/runs", "/api/v1", "/api/v1/replays"] {
            let url = address(&format!("https://lab/replays{end}")).unwrap().0;
            assert_eq!(url, "https://lab/replays");
        }
    }
}
