use std::io::BufRead;

fn main() {
    let Some(column) = std::env::args().nth(1).and_then(|column| column.parse::<usize>().ok()?.checked_sub(1)) else {
        eprintln!("usage: colsum COLUMN");
        std::process::exit(2);
    };
    let lines = std::io::stdin().lock().lines().map_while(Result::ok);
    let sum: i64 = lines.filter_map(|line| line.split(',').nth(column)?.trim().parse::<i64>().ok()).sum();
    println!("{sum}");
}
