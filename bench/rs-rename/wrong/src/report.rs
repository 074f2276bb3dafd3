use crate::stock::Article;

pub fn line(record: &Article) -> String {
    format!("Article {}: {}", record.name, record.count)
}
