//! Turns a panic in game code into a value.

use std::{
    any::Any,
    cell::{Cell, RefCell},
    panic::{self, AssertUnwindSafe},
    sync::Once,
};

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
    static LOCATION: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Runs game code. A panic prints nothing, since it may be in a guess that is rolled back.
#[inline(always)]
pub(crate) fn guarded<T>(code: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(install_hook);
    let outer = GUARDED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(code));
    GUARDED.set(outer);
    result.unwrap_or_else(|payload| Err(reason(&*payload)))
}

#[cold]
fn reason(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
    let text = &text[..text.floor_char_boundary(MAX_REASON_BYTES)];
    format!("panicked at {}: {text}", LOCATION.take())
}

const MAX_REASON_BYTES: usize = 500;

fn install_hook() {
    let outer = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if GUARDED.get() {
            LOCATION.set(info.location().map(ToString::to_string).unwrap_or_default());
        } else {
            outer(info);
        }
    }));
}
