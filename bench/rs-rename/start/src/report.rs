use crate::stock::Rec;

pub fn line(record: &Rec) -> String {
    format!("Rec {}: {}", record.name, record.count)
}
