use crate::stock::Article;

pub fn line(record: &Article) -> String {
    format!("Rec {}: {}", record.name, record.count)
}
