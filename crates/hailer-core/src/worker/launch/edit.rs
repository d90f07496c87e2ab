//! Reading and changing single options.

use super::{Flag, Flags};

/// The option whose values are `key=value` pairs.
const SETTING: &str = "--config";

impl Flags {
    /// The option's last value.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|flag| flag.name == name)?.values.last().map(String::as_str)
    }

    pub fn values(&self, name: &str) -> Vec<&str> {
        let flags = self.0.iter().filter(|flag| flag.name == name);
        flags.flat_map(|flag| &flag.values).map(String::as_str).collect()
    }

    /// Adds one more value of an option that may be repeated.
    pub fn add(&mut self, name: &str, value: &str) {
        self.drop_value(name, value);
        self.0.push(Flag::new(name, value));
    }

    /// Gives the option that one value. It keeps its place if it has one.
    pub fn set(&mut self, name: &str, value: &str) {
        let place = self.0.iter().position(|flag| flag.name == name);
        self.take(name);
        self.0.insert(place.unwrap_or(self.0.len()), Flag::new(name, value));
    }

    /// Adds an option that takes no value.
    pub fn add_switch(&mut self, name: &str) {
        self.0.push(Flag { name: name.to_owned(), values: Vec::new() });
    }

    /// Removes one value of an option that takes several, and the option with its last.
    pub fn drop_value(&mut self, name: &str, value: &str) {
        self.0.retain_mut(|flag| {
            flag.values.retain(|it| flag.name != name || it != value);
            flag.name != name || !flag.values.is_empty()
        });
    }

    pub fn set_setting(&mut self, key: &str, value: &str) {
        self.drop_setting(key);
        self.0.push(Flag::new(SETTING, &format!("{key}={value}")));
    }

    pub fn drop_setting(&mut self, key: &str) {
        let sets_it = |pair: &String| pair.split('=').next().is_some_and(|it| it.trim() == key);
        self.0.retain(|flag| flag.name != SETTING || !flag.values.iter().any(sets_it));
    }

    /// The options that pass the test.
    #[must_use]
    pub fn only(mut self, wanted: impl Fn(&Flag) -> bool) -> Self {
        self.0.retain(wanted);
        self
    }

    /// These options, less one like each of the `others`.
    #[must_use]
    pub fn without(&self, others: &Self) -> Self {
        let mut flags = self.0.clone();
        for other in &others.0 {
            if let Some(place) = flags.iter().rposition(|flag| flag == other) {
                flags.remove(place);
            }
        }
        Self(flags)
    }
}
