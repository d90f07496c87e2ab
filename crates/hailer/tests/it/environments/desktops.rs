//! A desktop notification goes to the bus itself.

use hailer_testkit::{skip, until};

use crate::human_scene::to_human;

#[test]
fn a_notifications_text_reaches_the_bus_through_no_program() {
    let world = crate::world();
    if !cfg!(target_os = "linux") {
        return;
    }
    if world.program("sh").args(["-c", "command -v dbus-daemon dbus-monitor"]).run().code != 0 {
        skip("D-Bus is not installed");
        return;
    }
    let address = format!("unix:path={}", world.root().join("run/bus").display());
    let rules = "<allow send_destination='*' eavesdrop='true'/><allow eavesdrop='true'/>";
    let settings = format!(
        "<busconfig><listen>{address}</listen><policy context='default'>{rules}</policy></busconfig>"
    );
    let settings = world.write("bus.conf", settings);
    let bus = world.program("dbus-daemon").args(["--print-address", "--config-file"]);
    let bus = bus.arg(settings).spawn();
    until("the bus to listen", || bus.stdout().contains("guid"));
    let monitor = world.program("dbus-monitor").args(["--address", &address]).spawn();
    until("the monitor to start", || monitor.stdout().contains("NameLost"));
    let used = world.root().join("used");
    let script = format!("#!/bin/sh\necho \"$*\" >>{}\n", used.display());
    world.program("chmod").arg("+x").arg(world.write("bin/gdbus", script)).ok();

    to_human(world.hailer([""; 0]), "it's <b>private</b>, é世", "low");
    until("the bus to carry it", || {
        let seen = monitor.stdout();
        seen.contains("it's &lt;b&gt;private&lt;/b&gt;, é世") && seen.contains("int32 -1")
    });
    assert!(monitor.stdout().contains("urgency"));
    assert!(!std::fs::read_to_string(used).unwrap_or_default().contains("private"));
}
