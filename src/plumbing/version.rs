//! A server's version, as it reports it.

/// The numbers at the start of `10.11.19-MariaDB` or `6.2.14`. Compare them with `ge`.
pub fn version_numbers(version: &str) -> impl Iterator<Item = u32> {
    version.split(['.', '-']).take(3).map_while(|number| number.parse().ok())
}
