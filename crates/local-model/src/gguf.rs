//! Writing the start of a GGUF file: its keys, and where each tensor lies.
//!
//! ggml's own writer ends the process on a key or a size that it dislikes, and both come from the user's files.

use std::io::{self, Write};

const VERSION: u32 = 3;
pub(crate) const ALIGNMENT: u64 = 32;
const ARRAY: u32 = 9;

pub(crate) trait Field {
    /// GGUF's number for the type.
    const KIND: u32;
    fn append_to(&self, bytes: &mut Vec<u8>);
}

macro_rules! numbers {
    ($($number:ty = $kind:literal),*) => {$(
        impl Field for $number {
            const KIND: u32 = $kind;
            fn append_to(&self, bytes: &mut Vec<u8>) {
                bytes.extend(self.to_le_bytes());
            }
        }
    )*};
}
numbers!(u32 = 4, i32 = 5, f32 = 6, u64 = 10);

impl Field for bool {
    const KIND: u32 = 7;
    fn append_to(&self, bytes: &mut Vec<u8>) {
        bytes.push(u8::from(*self));
    }
}

impl Field for &str {
    const KIND: u32 = 8;
    fn append_to(&self, bytes: &mut Vec<u8>) {
        (self.len() as u64).append_to(bytes);
        bytes.extend(self.as_bytes());
    }
}

impl<T: Field> Field for Vec<T> {
    const KIND: u32 = ARRAY;
    fn append_to(&self, bytes: &mut Vec<u8>) {
        T::KIND.append_to(bytes);
        (self.len() as u64).append_to(bytes);
        self.iter().for_each(|item| item.append_to(bytes));
    }
}

#[derive(Default)]
pub(crate) struct Header {
    keys: Vec<Vec<u8>>,
    tensors: Vec<Vec<u8>>,
    /// Where the next tensor will start.
    offset: u64,
}

impl Header {
    pub(crate) fn set<T: Field>(&mut self, key: &str, value: T) {
        let mut bytes = Vec::new();
        key.append_to(&mut bytes);
        T::KIND.append_to(&mut bytes);
        value.append_to(&mut bytes);
        self.keys.push(bytes);
    }

    pub(crate) fn add_tensor(&mut self, name: &str, [rows, columns]: [u64; 2], kind: u32, size: u64) {
        let mut bytes = Vec::new();
        name.append_to(&mut bytes);
        2_u32.append_to(&mut bytes);
        [columns, rows].iter().for_each(|size| size.append_to(&mut bytes));
        kind.append_to(&mut bytes);
        self.offset.append_to(&mut bytes);
        self.tensors.push(bytes);
        self.offset += size.next_multiple_of(ALIGNMENT);
    }

    pub(crate) fn write(&self, file: &mut impl Write) -> io::Result<()> {
        let mut bytes = b"GGUF".to_vec();
        VERSION.append_to(&mut bytes);
        [&self.tensors, &self.keys].iter().for_each(|list| (list.len() as u64).append_to(&mut bytes));
        bytes.extend(self.keys.iter().chain(&self.tensors).flatten());
        write_padded(file, bytes)
    }
}

pub(crate) fn write_padded(file: &mut impl Write, mut bytes: Vec<u8>) -> io::Result<()> {
    bytes.resize(bytes.len().next_multiple_of(ALIGNMENT as usize), 0);
    file.write_all(&bytes)
}
