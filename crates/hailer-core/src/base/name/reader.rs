//! Who reads the names that this thread is putting into words or JSON.

use std::cell::{LazyCell, RefCell};
use std::rc::Rc;

use super::RoomName;

type Project = Rc<LazyCell<Option<RoomName>, Box<dyn FnOnce() -> Option<RoomName>>>>;

thread_local! {
    static READER: RefCell<Option<Project>> = const { RefCell::new(None) };
}

/// Has `show` word names for a reader in that project, which is asked for only if a name depends on it.
/// Nothing may be stored meanwhile, since a name in JSON is then not its key.
pub fn shown_to<T>(
    project: impl FnOnce() -> Option<RoomName> + 'static,
    show: impl FnOnce() -> T,
) -> T {
    with(Some(Rc::new(LazyCell::new(Box::new(project)))), show)
}

fn with<T>(reader: Option<Project>, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Project>);

    impl Drop for Restore {
        fn drop(&mut self) {
            READER.set(self.0.take());
        }
    }

    let _restore = Restore(READER.replace(reader));
    work()
}

pub(super) fn is_there() -> bool {
    READER.with_borrow(Option::is_some)
}

pub(super) fn is_in(project: &RoomName) -> bool {
    let reader = READER.with_borrow(Clone::clone);
    reader.is_some_and(|reader| with(None, || (**reader).as_ref() == Some(project)))
}
