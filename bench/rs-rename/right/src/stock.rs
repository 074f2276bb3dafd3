pub struct Article {
    pub name: String,
    pub count: u32,
}

pub struct Receipt(pub u32);

pub fn sell(record: &mut Article, count: u32) -> Receipt {
    record.count -= count;
    Receipt(count)
}
