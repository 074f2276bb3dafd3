//! For each setting, a method that gives its value with the type of its kind.

use std::time::Duration;

use serde_json::Value;

use crate::Settings;

macro_rules! methods {
    ($($method:ident: $group:ident, $name:literal, $kind:ident $(($detail:expr))?, $default:literal, $untrusted:ident, $help:literal;)*) => {
        impl Settings {
            $(method!($kind, $method, $name);)*
        }
    };
}

#[rustfmt::skip]
macro_rules! method {
    (Switch, $method:ident, $name:literal) => { pub fn $method(&self) -> bool { self.is_on($name) } };
    (List, $method:ident, $name:literal) => { pub fn $method(&self) -> Vec<String> { self.list($name) } };
    (Count, $method:ident, $name:literal) => { pub fn $method(&self) -> Option<u32> { self.count($name) } };
    (LargeCount, $method:ident, $name:literal) => { pub fn $method(&self) -> Option<u64> { self.value($name).as_u64() } };
    (Number, $method:ident, $name:literal) => { pub fn $method(&self) -> Option<f64> { self.value($name).as_f64() } };
    (Time, $method:ident, $name:literal) => { pub fn $method(&self) -> Option<Duration> { self.limit($name) } };
    (Json, $method:ident, $name:literal) => { pub fn $method(&self) -> &Value { self.value($name) } };
    (Prices, $method:ident, $name:literal) => { method!(Json, $method, $name); };
    ($text:ident, $method:ident, $name:literal) => { pub fn $method(&self) -> Option<&str> { self.text($name) } };
}

crate::keys::rows!(methods);
