//! The unit that has systemd or launchd start the daemon at each login.

use std::path::{Path, PathBuf};

use super::owned::MARK;
use super::{SetupError, path_text};

pub struct Service {
    pub path: PathBuf,
    pub text: String,
    /// The commands that have the system take it up, and let go of it.
    pub start: String,
    pub stop: String,
}

impl Service {
    /// For `os` as [`std::env::consts::OS`] names it. `variables` are all that the daemon gets.
    pub fn new(
        os: &str,
        user: &Path,
        program: &Path,
        variables: &[(&str, String)],
    ) -> Result<Self, SetupError> {
        let program = path_text(program)?;
        Ok(if os == "macos" {
            launchd(user, program, variables)
        } else {
            systemd(user, program, variables)
        })
    }
}

fn systemd(user: &Path, program: &str, variables: &[(&str, String)]) -> Service {
    let quote = |text: &str| {
        let text = text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        format!("\"{}\"", text.replace('%', "%%"))
    };
    let program = quote(program);
    let line = |(name, value): &(&str, String)| {
        format!("Environment={}\n", quote(&format!("{name}={value}")))
    };
    let environment: String = variables.iter().map(line).collect();
    let config = variables.iter().find(|(name, _)| *name == "XDG_CONFIG_HOME");
    let config = config.map_or_else(|| user.join(".config"), |(_, folder)| folder.into());
    Service {
        path: config.join("systemd/user/hailer.service"),
        text: format!(
            "# {MARK}\n[Unit]\nDescription=hailer, which keeps coding agents reachable\n\n[Service]\n{environment}\
             ExecStartPre=-{program} daemon stop\nExecStart={program} daemon run\nRestart=on-failure\nRestartSec=5\n\
             # The agents that it starts outlive it.\nKillMode=process\n\n[Install]\nWantedBy=default.target\n"
        ),
        start: "systemctl --user daemon-reload && systemctl --user enable --now hailer".to_owned(),
        stop: "systemctl --user disable --now hailer".to_owned(),
    }
}

fn launchd(user: &Path, program: &str, variables: &[(&str, String)]) -> Service {
    let string = |text: &str| {
        format!("<string>{}</string>", text.replace('&', "&amp;").replace('<', "&lt;"))
    };
    let program = string(program);
    let line = |(name, value): &(&str, String)| format!("    <key>{name}</key>{}\n", string(value));
    let environment: String = variables.iter().map(line).collect();
    Service {
        path: user.join("Library/LaunchAgents/hailer.daemon.plist"),
        text: format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<!-- {MARK} -->
<plist version="1.0"><dict>
  <key>Label</key><string>hailer.daemon</string>
  <key>ProgramArguments</key><array>{program}<string>daemon</string><string>run</string></array>
  <key>EnvironmentVariables</key><dict>
{environment}  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>AbandonProcessGroup</key><true/>
</dict></plist>
"#
        ),
        start: "hailer daemon stop; launchctl bootstrap gui/$(id -u) ~/Library/LaunchAgents/hailer.daemon.plist".to_owned(),
        stop: "launchctl bootout gui/$(id -u)/hailer.daemon".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_paths_are_quoted_for_each_system() {
        let text = |os| {
            let variables = [("HAILER_HOME", "/a \"b\"".to_owned())];
            Service::new(os, Path::new("/u"), Path::new("/R&D 100%/hailer"), &variables)
                .unwrap()
                .text
        };
        assert!(text("linux").contains("\nExecStart=\"/R&D 100%%/hailer\" daemon run\n"));
        assert!(text("linux").contains("\nEnvironment=\"HAILER_HOME=/a \\\"b\\\"\"\n"));
        assert!(text("macos").contains("<array><string>/R&amp;D 100%/hailer</string>"));
    }
}
