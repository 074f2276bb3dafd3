pub struct Rec {
    pub name: String,
    pub count: u32,
}

pub struct Receipt(pub u32);

pub fn sell(record: &mut Rec, count: u32) -> Receipt {
    record.count -= count;
    Receipt(count)
}
