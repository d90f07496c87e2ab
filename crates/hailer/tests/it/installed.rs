//! An install of a package, which `scripts/try-release` makes and names.

use hailer_testkit::{Model, Sealed};

use crate::codex_scene::{lead_sends, wait_until};
use crate::scene::{script_name, set_up_claude};

#[test]
#[ignore = "scripts/try-release runs it"]
fn it_wakes_a_real_client_by_hooks_that_call_the_native_program() {
    let world = Sealed::new(std::env::var_os("HAILER_TEST_INSTALLED").unwrap());
    let model = Model::start(&world);
    let Some(claude) = set_up_claude(&world, &model) else { return };
    let programs = hailer_host::plugin::programs_of_setup(&world.home().join(".claude"));
    assert!(!std::fs::read(&programs[0]).unwrap().starts_with(b"#!"), "{programs:?}");
    script_name(&world, "lead");
    let Some(_api) = claude.name("api").tui() else { return };
    wait_until(&world, "api", "idle");
    lead_sends(&world, "api", "the schema changed");
    model.wait_for("> the schema changed");

    // The build of this checkout stands for the install under a newer Node.js.
    let checked = world.program(env!("CARGO_BIN_EXE_hailer")).arg("doctor").run().stdout;
    assert!(checked.contains("its hooks run another install of hailer"), "{checked}");
    assert!(!world.hailer(["doctor"]).run().stdout.contains("another install"));
}
