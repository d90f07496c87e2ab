//! What the system's errors of the network mean.

/// `EHOSTUNREACH` as macOS numbers it. It is also how Local Network privacy refuses a program.
const NO_ROUTE_ON_MACOS: &str = "No route to host (os error 65)";

/// The error, with the way out where the system's own words mislead.
pub fn explain(error: &dyn std::fmt::Display) -> String {
    let text = error.to_string();
    if !text.contains(NO_ROUTE_ON_MACOS) {
        return text;
    }
    format!(
        "{text}; see that hailer is allowed in System Settings, under Privacy & Security, Local Network"
    )
}

#[cfg(test)]
mod tests {
    use super::explain;

    #[test]
    fn only_macos_no_route_points_at_local_network_privacy() {
        assert!(explain(&"IO error: No route to host (os error 65)").ends_with("Local Network"));
        assert!(!explain(&"No route to host (os error 113)").contains("Local Network"));
    }
}
