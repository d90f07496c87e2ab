//! Lets one look at many agents share what is costly to find, such as the list of all processes.

use std::any::Any;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

thread_local! {
    static FOUND: RefCell<Option<HashMap<String, Rc<dyn Any>>>> = const { RefCell::new(None) };
}

/// While it lives, this thread finds each such thing once. One that is made inside another changes nothing.
#[must_use]
pub struct Survey {
    is_outermost: bool,
}

impl Survey {
    pub fn begin() -> Self {
        FOUND.with_borrow_mut(|found| {
            let is_outermost = found.is_none();
            found.get_or_insert_default();
            Self { is_outermost }
        })
    }
}

impl Drop for Survey {
    fn drop(&mut self) {
        if self.is_outermost {
            FOUND.set(None);
        }
    }
}

/// What `find` returns, or returned earlier in this survey under that name. It may be as old as the survey,
/// so it must never be the proof for a key or a signal.
pub(crate) fn once<T: 'static>(name: &str, find: impl FnOnce() -> T) -> Rc<T> {
    let earlier = FOUND.with_borrow(|found| found.as_ref()?.get(name)?.clone().downcast().ok());
    earlier.unwrap_or_else(|| {
        let value = Rc::new(find());
        FOUND.with_borrow_mut(|found| {
            found.as_mut().map(|it| it.insert(name.to_owned(), value.clone()))
        });
        value
    })
}
