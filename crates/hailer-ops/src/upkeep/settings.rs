//! Changing one setting.

use hailer_core::config::{Change, Entry};
use hailer_core::refusal;
use hailer_host::home::Home;
use hailer_host::home::signal::Topic;
use hailer_host::identity::Caller;

use crate::Result;
use crate::agents::identity::refuse_agents;
use crate::base::fault::keep_good_config;

/// Sets a key, or with no value restores its default, and returns it as it now is. It needs no store, so it can
/// also mend a value that keeps other commands from running. An agent may not: settings say what agents may do.
pub fn change_setting(
    home: &Home,
    caller: &Caller,
    key: &str,
    value: Option<&str>,
) -> Result<Entry> {
    refuse_agents(caller, "change a setting")?;
    let change = Change::new(key, value).map_err(|it| it.so("nothing was changed"))?;
    home.create()?;
    home.change_config(std::slice::from_ref(&change))?;
    if value.is_none() && home.config_file().metadata().is_ok_and(|file| file.len() == 0) {
        home.forget_good_config()?;
    }
    keep_good_config(home);
    home.signal(Topic::Daemon);
    let entries = home.load_config().config.entries();
    entries
        .into_iter()
        .find(|it| it.key == change.key())
        .ok_or_else(|| refusal!(BadConfig, "{key} is not known"))
}
