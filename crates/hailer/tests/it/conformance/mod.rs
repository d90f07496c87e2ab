//! The conformance suite: one scenario for each [`Ability`], run for every client against the real program.
//!
//! A client joins with a file in [`clients`] that implements [`Driver`] and calls `conform!`. Where it
//! declares that it lacks an ability, the test is [`Driver::instead`].

/// Makes a test of each scenario, or of those listed. `$find` is a [`Find`].
macro_rules! conform {
    ($find:expr) => {
        conform!($find => naming, mail_mid_turn, idle_wake, failed_turn, dialog, permission, question, escape,
            new_conversation, resume, set_up, spawn, headless_run);
    };
    ($find:expr => $($ability:ident),+) => {$(
        #[test]
        fn $ability() {
            let ability = stringify!($ability).parse().unwrap();
            $crate::conformance::prove($find, ability, $crate::conformance::scenarios::$ability);
        }
    )+};
}

mod clients;
mod driver;
mod scenarios;
mod stage;

use std::process::Command;

use driver::Driver;
use hailer_core::client::ability::Ability;
use hailer_host::registry::ADAPTERS;
use hailer_testkit::{Model, Sealed};
use stage::Stage;

/// Puts a client in the world. When it is not installed, a loud skip.
type Find = for<'world> fn(&'world Sealed, &Model) -> Option<Box<dyn Driver + 'world>>;

fn prove(find: Find, ability: Ability, scenario: fn(&Stage)) {
    let world = crate::world();
    let model = Model::start(&world);
    let (Some(driver), Some(_)) = (find(&world, &model), world.tmux()) else { return };
    let stage = Stage::new(&world, &model, &*driver);
    if stage.lacks(ability) {
        driver.instead(ability, &stage);
    } else {
        scenario(&stage);
    }
    assert!(!world.logs().contains("carry"), "a hand-over failed: {}", world.logs());
}

#[test]
fn every_client_has_a_test_of_every_ability_and_of_every_lack() {
    let program = std::env::current_exe().unwrap();
    let listed = Command::new(program).args(["--list", "conformance::"]).output().unwrap();
    let listed = String::from_utf8(listed.stdout).unwrap();
    let require = |module: &str, ability: Ability| {
        let (start, end) =
            (format!("conformance::clients::{module}::"), format!("::{ability}: test"));
        let is_there = listed.lines().any(|line| line.starts_with(&start) && line.ends_with(&end));
        assert!(is_there, "no test {start}{ability}: write a driver there, and call `conform!`");
    };
    for adapter in ADAPTERS {
        let client = adapter.client().as_str();
        for &ability in Ability::ALL {
            require(client, ability);
        }
        for lack in adapter.profile().lacks {
            if let Some(edition) = lack.edition {
                let edition = edition.trim_start_matches('-').replace([' ', '-'], "_");
                require(&format!("{client}::{edition}"), lack.ability);
            }
        }
    }
}
