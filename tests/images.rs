//! Images, for models that see.

use divvy_testkit::{Answer, ScriptedServer};
use serde_json::json;

use crate::harness::*;

const IMAGE: (&str, &str) = ("logo.gif", "GIF89a");
const ADDRESS: &str = "data:image/gif;base64,R0lGODlh";

#[test]
fn an_attached_image_and_one_that_is_read_reach_the_model() {
    let server = ScriptedServer::replies([
        Answer::native("read_file", json!({"path": IMAGE.0})),
        bash("touch a"),
        finish(),
    ]);
    Project::new(&[IMAGE, STUB])
        .run(&server, &["Draw it", "--image", IMAGE.0, "--check=test -e a"])
        .ends("verified");
    let images =
        server.requests().into_iter().map(|request| request.body.to_string().matches(ADDRESS).count());
    assert_eq!(images.collect::<Vec<_>>(), [1, 2, 2]);
}

#[test]
fn a_model_that_cannot_see_goes_on_without_an_image_unless_the_user_attached_it() {
    let server = ScriptedServer::start(|request| match request.turns() {
        _ if request.body.to_string().contains(ADDRESS) => {
            Answer::status(400, "image input is not supported")
        }
        0 => Answer::call("read_file", json!({"path": IMAGE.0})),
        1 => bash("touch a"),
        _ => finish(),
    });
    let project = Project::new(&[IMAGE, STUB]);
    project.run(&server, &["Draw it", "--image", IMAGE.0]).exits(2).says("image");
    project.run(&server, &["Draw it", "--image", STUB.0]).exits(2).says("is no PNG");
    project.run(&server, &["Draw it", "--check=test -e a"]).ends("verified");
}
