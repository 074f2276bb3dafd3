//! The web page in a window, with the server linked in.
#![cfg_attr(not(debug_assertions), windows_subsystem = "windows")]

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use divvy_serve::{Server, Sources};
use tauri::async_runtime::{block_on, spawn};
use tauri::{Manager, WebviewUrl, WebviewWindowBuilder};

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("error: {error}");
            let dialog = rfd::MessageDialog::new().set_level(rfd::MessageLevel::Error);
            dialog.set_title("divvy could not start").set_description(error.to_string()).show();
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run() -> Result<(), Box<dyn Error>> {
    let app = tauri::Builder::default().build(tauri::generate_context!())?;
    let pick = || rfd::FileDialog::new().set_title("The project to work in").pick_folder();
    let Some(folder) = std::env::args_os().nth(1).map(PathBuf::from).or_else(pick) else { return Ok(()) };
    let folder = folder
        .canonicalize()
        .map_err(|error| format!("{}: {error}. Choose another folder.", folder.display()))?;
    let name = blake3::hash(folder.as_os_str().as_encoded_bytes()).to_hex();
    let datadir = app.path().app_data_dir()?.join("projects").join(&name[..16]);
    let flags =
        [("workdir", &folder), ("datadir", &datadir)].map(|(flag, path)| (flag, path.display().to_string()));
    let server = Sources::of_process(flags.to_vec())
        .and_then(|sources| block_on(Server::bind(sources, 0)))
        .map_err(|error| format!("{}.\n\nTo mend that, {}.", error.cause, error.mend))?;
    let url: tauri::Url = server.url().parse()?;
    let origin = url.origin();
    WebviewWindowBuilder::new(&app, "main", WebviewUrl::External(url))
        .title(format!("divvy: {}", folder.display()))
        .inner_size(1280.0, 820.0)
        .on_navigation(move |target| target.origin() == origin)
        .build()?;
    let (close, closed) = tokio::sync::oneshot::channel::<()>();
    let serving = spawn(server.run(closed));
    app.run_return(|_, _| {});
    drop(close);
    // It ends once every session is saved.
    _ = block_on(serving)?;
    Ok(())
}
