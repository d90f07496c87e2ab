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

    /// Deletes the link that enabling the unit made. `systemctl disable` refuses a unit whose file is gone.
    pub fn disable(&self) -> std::io::Result<()> {
        let name = self.path.file_name().unwrap_or_default();
        let link = self.path.with_file_name("default.target.wants").join(name);
        if link.is_symlink() { std::fs::remove_file(link) } else { Ok(()) }
    }
}

fn systemd(user: &Path, program: &str, variables: &[(&str, String)]) -> Service {
    let quote = |text: &str| {
        let text = text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        format!("\"{}\"", text.replace('%', "%%"))
    };
    // systemd 252 refuses these in a program's path, but not in an argument.
    let program = if program.contains(|c: char| c.is_control() || "\"'\\".contains(c)) {
        format!(r#"/bin/sh -c 'exec "$$0" "$$@"' {}"#, quote(program).replace('$', "$$"))
    } else {
        quote(program)
    };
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
        stop: "systemctl --user stop hailer; systemctl --user daemon-reload".to_owned(),
    }
}

fn launchd(user: &Path, program: &str, variables: &[(&str, String)]) -> Service {
    let string = |text: &str| {
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        format!("<string>{text}</string>")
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

    #[test]
    fn a_path_that_systemd_refuses_goes_through_a_shell() {
        let unit = systemd(Path::new("/u"), "/o'brien/$x/hailer", &[]).text;
        let start = r#"ExecStart=/bin/sh -c 'exec "$$0" "$$@"' "/o'brien/$$x/hailer" daemon run"#;
        assert!(unit.lines().any(|line| line == start), "{unit}");
    }

    #[test]
    fn disabling_takes_out_the_link_that_enabling_made() {
        let user = tempfile::tempdir().unwrap();
        let service = systemd(user.path(), "/bin/hailer", &[]);
        service.disable().unwrap();
        let link = user.path().join(".config/systemd/user/default.target.wants/hailer.service");
        std::fs::create_dir_all(link.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(&service.path, &link).unwrap();
        service.disable().unwrap();
        assert!(!link.is_symlink());
    }
}
