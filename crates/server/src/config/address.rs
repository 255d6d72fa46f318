//! Checks the address of an upstream before anything is sent there.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

use super::Finding;
use super::section::Section;

const METADATA_ADDRESSES: [IpAddr; 4] = [
    IpAddr::V4(Ipv4Addr::new(169, 254, 169, 254)),
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V4(Ipv4Addr::new(168, 63, 129, 16)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
];
const METADATA_NAMES: [&str; 4] =
    ["metadata.google.internal", "metadata.goog", "metadata.azure.com", "metadata.azure.internal"];

/// Takes a section's `api_base`, or else the first of `variables` that is set.
pub fn take(section: &mut Section, variables: &[&str]) -> Result<Option<Url>, Finding> {
    let address = section.take_or_env("api_base", variables)?;
    address.as_deref().map(check).transpose().map_err(|why| section.finding("api_base", why))
}

/// Accepts http and https to anywhere but a cloud's metadata service. Names are not resolved.
pub fn check(address: &str) -> Result<Url, &'static str> {
    let url = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("expected an http:// or https:// URL")?;
    // Parsing has already turned decimal, hexadecimal and octal spellings into addresses.
    let is_metadata = match url.host() {
        Some(Host::Domain(name)) => METADATA_NAMES.contains(&name.trim_end_matches('.')),
        Some(Host::Ipv4(address)) => METADATA_ADDRESSES.contains(&address.into()),
        Some(Host::Ipv6(address)) => {
            METADATA_ADDRESSES.contains(&address.to_ipv4().map_or(address.into(), IpAddr::V4))
        }
        None => false,
    };
    if is_metadata { Err("this is a cloud's metadata service, which is refused") } else { Ok(url) }
}

#[cfg(test)]
mod tests {
    use super::check;

    #[test]
    fn metadata_services_are_refused_in_every_spelling() {
        for host in [
            "169.254.169.254",
            "2852039166",
            "0xA9FEA9FE",
            "0251.0376.0251.0376",
            "[::ffff:169.254.169.254]",
            "[fd00:ec2::254]",
            "user@100.100.100.200:80",
            "Metadata.Google.Internal.",
        ] {
            assert!(check(&format!("http://{host}/")).unwrap_err().contains("metadata"), "{host}");
        }
    }

    #[test]
    fn private_addresses_pass_and_other_schemes_do_not() {
        assert!(check("http://10.0.0.7:4000/v1").is_ok());
        assert!(check("file:///etc/hosts").is_err());
        assert!(check("localhost:4000").is_err());
    }
}
