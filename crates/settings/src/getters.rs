//! For each setting, a getter that gives its value with the type of its kind.

use std::time::Duration;

use serde_json::Value;

use crate::Settings;

macro_rules! getters {
    ($($getter:ident: $group:ident, $name:literal, $kind:ident $(($detail:expr))?, $default:literal, $untrusted:ident, $help:literal;)*) => {
        impl Settings {
            $(getter!($kind, $getter, $name);)*
        }
    };
}

#[rustfmt::skip]
macro_rules! getter {
    (Switch, $getter:ident, $name:literal) => { pub fn $getter(&self) -> bool { self.is_on($name) } };
    (List, $getter:ident, $name:literal) => { pub fn $getter(&self) -> Vec<String> { self.list($name) } };
    (Count, $getter:ident, $name:literal) => { pub fn $getter(&self) -> Option<u32> { self.count($name) } };
    (LargeCount, $getter:ident, $name:literal) => { pub fn $getter(&self) -> Option<u64> { self.value($name).as_u64() } };
    (Number, $getter:ident, $name:literal) => { pub fn $getter(&self) -> Option<f64> { self.value($name).as_f64() } };
    (Time, $getter:ident, $name:literal) => { pub fn $getter(&self) -> Option<Duration> { self.limit($name) } };
    (Json, $getter:ident, $name:literal) => { pub fn $getter(&self) -> &Value { self.value($name) } };
    (Prices, $getter:ident, $name:literal) => { getter!(Json, $getter, $name); };
    ($text:ident, $getter:ident, $name:literal) => { pub fn $getter(&self) -> Option<&str> { self.text($name) } };
}

crate::keys::rows!(getters);
