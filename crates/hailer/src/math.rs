//! The few functions that the program would take from the system's maths library. Loading that costs each hook
//! a tenth of its time, and with these here the linker leaves it out.

macro_rules! define {
    ($($name:ident($($argument:ident),+): $number:ty;)+) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: $number),+) -> $number {
            libm::$name($($argument),+)
        }
    )+};
}

define! {
    acosf(x): f32;
    exp(x): f64;
    log(x): f64;
    pow(x, y): f64;
    sinf(x): f32;
}
