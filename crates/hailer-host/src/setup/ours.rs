//! Tells the commands that setup writes from those that the user does.

use std::fs::File;
use std::io::Read;
use std::path::Path;

/// The words of a shell command that runs one program and does nothing else.
pub fn plain_words(command: &str) -> Option<Vec<String>> {
    let (mut quote, mut characters) = (None, command.trim().chars());
    while let Some(character) = characters.next() {
        match (quote, character) {
            (Some(open), _) if open == character => quote = None,
            (Some('\''), _) => {}
            (_, '\\') => drop(characters.next()),
            (_, '`') => return None,
            (_, '$') if characters.as_str().starts_with('(') => return None,
            (None, '\'' | '"') => quote = Some(character),
            (None, ';' | '&' | '|' | '<' | '>' | '(' | ')' | '#' | '\n') => return None,
            _ => {}
        }
    }
    shlex::split(command)
}

/// True for the running program under any name, and for another install of it, even one that is gone.
/// `current` is the path that setup would write.
pub fn is_hailer(program: &Path, current: Option<&Path>) -> bool {
    let own = || crate::os::program::own().and_then(|own| own.canonicalize()).ok();
    let is_own =
        || program.is_absolute() && program.canonicalize().is_ok_and(|it| Some(it) == own());
    Some(program) == current || is_own() || (has_our_name(program) && !is_script(program))
}

/// `hailer`, or that with a version, as in `hailer-0.1.0`.
fn has_our_name(program: &Path) -> bool {
    let name = program.file_name().and_then(|name| name.to_str());
    let is_version = |rest: &str| {
        let digits =
            rest.strip_prefix('-').map(|it| it.trim_start_matches('v')).unwrap_or_default();
        digits.contains('.') && digits.split('.').all(|it| it.parse::<u32>().is_ok())
    };
    name.and_then(|name| name.strip_prefix("hailer"))
        .is_some_and(|it| it.is_empty() || is_version(it))
}

/// A script of that name is the user's wrapper.
fn is_script(program: &Path) -> bool {
    let mut start = [0; 2];
    program.is_absolute()
        && program.is_file()
        && File::open(program).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *b"#!"
}
