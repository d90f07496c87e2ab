//! The conformance suite: one scenario for each [`Ability`], run for every client against the real program.
//!
//! A client joins with a file in [`clients`] that implements [`Driver`] and calls `conform!`. Where it
//! declares that it lacks an ability, the test is [`Driver::instead`].
//!
//! Starting a client is what takes time, so the abilities of [`IN_ONE_SESSION`] are proven in a row.

/// Makes all the tests, or those listed: `in_one_session`, or an ability alone. `$find` is a [`Find`].
macro_rules! conform {
    ($find:expr) => {
        conform!($find => in_one_session, set_up, spawn, headless_run);
    };
    ($find:expr => $($test:ident),+) => {$(
        #[test]
        fn $test() {
            $crate::conformance::prove($find, stringify!($test));
        }
    )+};
}

mod acp;
mod clients;
mod driver;
mod plain;
mod ring;
mod scenarios;
mod settings;
mod shared_checkout;
mod stage;

use std::process::Command;

use driver::Driver;
use hailer_core::client::ability::Ability;
use hailer_host::registry::ADAPTERS;
use hailer_testkit::{Model, Sealed};
use stage::Stage;

/// Puts a client in the world. When it is not installed, a loud skip.
type Find = for<'world> fn(&'world Sealed, &Model) -> Option<Box<dyn Driver + 'world>>;

/// The first opens the window, and the last ends it.
const IN_ONE_SESSION: &[Ability] = &[
    Ability::Naming,
    Ability::IdleWake,
    Ability::MailMidTurn,
    Ability::Guard,
    Ability::FailedTurn,
    Ability::Escape,
    Ability::Dialog,
    Ability::Permission,
    Ability::Question,
    Ability::NewConversation,
    Ability::Resume,
];

fn prove(find: Find, test: &str) {
    let world = crate::world();
    let model = Model::start(&world);
    let (Some(driver), Some(_)) = (find(&world, &model), world.tmux()) else { return };
    let stage = Stage::new(&world, &model, &*driver);
    let start = std::time::Instant::now();
    for ability in test.parse().map_or_else(|_| IN_ONE_SESSION.to_vec(), |one| vec![one]) {
        eprintln!("--- {ability}, after {:.0?}", start.elapsed());
        stage.clear();
        if stage.lacks(ability) {
            driver.instead(ability, &stage);
        } else {
            scenarios::of(ability)(&stage);
        }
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
        let proves_it = |line: &str| {
            line.ends_with(&end)
                || (IN_ONE_SESSION.contains(&ability) && line.ends_with("::in_one_session: test"))
        };
        let is_there = listed.lines().any(|line| line.starts_with(&start) && proves_it(line));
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
