//! A portable build finds llama.cpp's libraries beside the program.

fn main() {
    let beside = match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        _ if std::env::var_os("CARGO_FEATURE_PORTABLE").is_none() => return,
        Ok("linux") => "$ORIGIN",
        Ok("macos") => "@executable_path",
        _ => return,
    };
    println!("cargo::rustc-link-arg=-Wl,-rpath,{beside}");
}
