//! The web page in a window, with the server linked in.
#![cfg_attr(not(debug_assertions), windows_subsystem = "windows")]

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use divvy_serve::{Server, Sources};
use tauri::async_runtime::block_on;
use tauri::{AppHandle, Manager, RunEvent, WebviewUrl, WebviewWindowBuilder};
use tauri_plugin_dialog::{DialogExt, MessageDialogKind};
use tokio::sync::oneshot;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let app =
        tauri::Builder::default().plugin(tauri_plugin_dialog::init()).build(tauri::generate_context!())?;
    let ((close, closed), handle) = (oneshot::channel(), app.handle().clone());
    // Dialogs need the event loop, which has this thread.
    let serving = std::thread::spawn(move || {
        let served = serve(&handle, closed).inspect_err(|error| {
            eprintln!("error: {error}");
            let dialog = handle.dialog().message(error.to_string()).kind(MessageDialogKind::Error);
            dialog.title("divvy could not start").blocking_show();
        });
        handle.exit(0);
        if served.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    });
    let mut close = Some(close);
    app.run_return(move |_, event| {
        // The last window has closed. The app lives on until every session is saved.
        if let RunEvent::ExitRequested { code: None, api, .. } = &event {
            api.prevent_exit();
        }
        if matches!(event, RunEvent::ExitRequested { .. } | RunEvent::Exit) {
            close.take();
        }
    });
    Ok(serving.join().unwrap_or(ExitCode::FAILURE))
}

fn serve(app: &AppHandle, closed: oneshot::Receiver<()>) -> Result<(), Box<dyn Error>> {
    let pick =
        || app.dialog().file().set_title("The project to work in").blocking_pick_folder()?.into_path().ok();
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
    WebviewWindowBuilder::new(app, "main", WebviewUrl::External(url))
        .title(format!("divvy: {}", folder.display()))
        .inner_size(1280.0, 820.0)
        .on_navigation(move |target| target.origin() == origin)
        .build()?;
    _ = block_on(server.run(closed));
    Ok(())
}
