//! One suite over every queue, and what is particular to each.

mod api;
mod faults;
mod formats;
mod seam;
mod shop;
mod start;
mod stream;

/// Makes each case a test under each setup.
macro_rules! under {
    ($setups:tt: $($case:ident),+ $(,)?) => {
        $(mod $case { super::super::under!(@each $case $setups); })+
    };
    (@each $case:ident [$($name:ident),+]) => {$(
        #[test]
        fn $name() {
            super::$case($crate::queue::shop::Setup::$name());
        }
    )+};
}
use under;
