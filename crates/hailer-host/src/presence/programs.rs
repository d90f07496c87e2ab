//! The idle times that a program of the system's prints.

use std::process::Command;
use std::time::Duration;

use base64::Engine;

use super::{Desk, PATIENCE};
use crate::os::bounded::output;

/// Prints the milliseconds since the last input. Both counters wrap, so they are subtracted unsigned.
const LAST_INPUT: &str = r#"Add-Type 'using System; using System.Runtime.InteropServices;
public static class Idle {
  struct Info { public uint Size; public uint Time; }
  [DllImport("user32.dll")] static extern bool GetLastInputInfo(ref Info info);
  public static uint Millis() {
    var info = new Info { Size = 8, Time = 0 };
    if (!GetLastInputInfo(ref info)) throw new InvalidOperationException();
    return unchecked((uint)Environment.TickCount - info.Time);
  }
}'; "idle=$([Idle]::Millis())""#;

pub fn macos() -> Option<Duration> {
    let mut command = Command::new("/usr/sbin/ioreg");
    let listing = output(command.args(["-r", "-d", "1", "-c", "IOHIDSystem"]), PATIENCE)?;
    number_after("\"HIDIdleTime\" =", &listing).map(Duration::from_nanos)
}

pub fn gnome(desk: &Desk) -> Option<Duration> {
    let mut command = desk.command("gdbus");
    command.args(["call", "--session", "--dest", "org.gnome.Mutter.IdleMonitor"]);
    command.args(["--object-path", "/org/gnome/Mutter/IdleMonitor/Core"]);
    command.args(["--method", "org.gnome.Mutter.IdleMonitor.GetIdletime"]);
    number_after("(uint64", &output(&mut command, PATIENCE)?).map(Duration::from_millis)
}

pub fn windows(desk: &Desk) -> Option<Duration> {
    // Encoded, so that no quote has to survive the way from Linux to Windows.
    let wide: Vec<u8> = LAST_INPUT.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let script = base64::engine::general_purpose::STANDARD.encode(wide);
    let ask = |program| {
        let options = ["-NoProfile", "-NonInteractive", "-EncodedCommand", &script];
        output(desk.command(program).args(options), PATIENCE)
    };
    let printed = ask("powershell.exe")
        .or_else(|| ask("/mnt/c/Windows/System32/WindowsPowerShell/v1.0/powershell.exe"))?;
    number_after("idle=", &printed).map(Duration::from_millis)
}

fn number_after(label: &str, text: &str) -> Option<u64> {
    let rest = text.split_once(label)?.1.trim_start();
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::number_after;

    #[test]
    fn each_programs_number_is_found_and_a_complaint_has_none() {
        let ioreg = "+-o IOHIDSystem\n    {\n      \"HIDIdleTime\" = 4187250333\n      \"X\" = 1\n";
        assert_eq!(number_after("\"HIDIdleTime\" =", ioreg), Some(4_187_250_333));
        assert_eq!(number_after("(uint64", "(uint64 7012,)\n"), Some(7012));
        assert_eq!(number_after("idle=", "#< CLIXML\r\nidle=15\r\n"), Some(15));
        assert_eq!(number_after("idle=", "Exception 5\r\nidle=\r\n"), None);
    }
}
