//! Images that the page has sent ahead of the request that they go with.

use std::collections::VecDeque;

use axum::http::StatusCode;
use divvy_engine::Image;
use parking_lot::Mutex;

use crate::problem::Problem;

const KEPT: usize = 16;

/// Each with its number.
#[derive(Default)]
pub(crate) struct Images(Mutex<VecDeque<(u64, Image)>>);

impl Images {
    pub(crate) fn add(&self, bytes: &[u8]) -> Result<u64, Problem> {
        let image = Image::new(bytes).map_err(|error| {
            Problem::new(StatusCode::BAD_REQUEST, format!("that {error}"), "paste a smaller screenshot")
        })?;
        let mut all = self.0.lock();
        let number = all.front().map_or(1, |(latest, _)| latest + 1);
        all.push_front((number, image));
        all.truncate(KEPT);
        Ok(number)
    }

    pub(crate) fn find(&self, numbers: &[u64]) -> Result<Vec<Image>, Problem> {
        let all = self.0.lock();
        let find = |number| {
            let gone = || {
                Problem::new(
                    StatusCode::NOT_FOUND,
                    format!("there is no image {number}"),
                    "remove it, and paste it again",
                )
            };
            all.iter().find(|(own, _)| own == number).map(|(_, image)| image.clone()).ok_or_else(gone)
        };
        numbers.iter().map(find).collect()
    }
}
