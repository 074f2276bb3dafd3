//! Telling from their names which GGUF files of a repository make one model.

/// Where none is named, the first of these that there is.
const USUAL: &[&str] = &["Q4_K_M", "Q4_0", "Q4_K_S", "MXFP4", "Q5_K_M", "Q8_0"];
/// Files with these words hold no language model.
const EXTRAS: &[&str] = &["mmproj", "imatrix"];
const FIRST_PART: &str = "-00001-of-";

/// The one file, or all the parts of a split one in their order. `None` if a part is missing.
pub(super) fn choose(paths: &[String], quantisation: Option<&str>) -> Option<Vec<String>> {
    let mut models: Vec<Vec<String>> = paths.iter().filter_map(|path| parts(path, paths)).collect();
    models.sort_by_key(|parts| parts[0].len());
    let find = |wanted: &str| {
        let ends_so =
            |name: &str| name.to_uppercase().strip_suffix(&wanted.to_uppercase()).map(str::to_owned);
        models
            .iter()
            .find(|parts| ends_so(stem(&parts[0])).is_some_and(|rest| !rest.ends_with(char::is_alphanumeric)))
    };
    match quantisation {
        Some(wanted) => find(wanted),
        None => USUAL.iter().find_map(|usual| find(usual)).or(models.first()),
    }
    .cloned()
}

pub(super) fn quantisations(paths: &[String]) -> Vec<&str> {
    let firsts = paths.iter().filter(|path| parts(path, paths).is_some());
    firsts.filter_map(|path| stem(path).rsplit(['-', '.', '/']).next()).collect()
}

fn stem(path: &str) -> &str {
    path.split(FIRST_PART).next().unwrap_or(path).trim_end_matches(".gguf")
}

/// `None` unless `path` is the start of a whole model.
fn parts(path: &str, all: &[String]) -> Option<Vec<String>> {
    let name = path.strip_suffix(".gguf").filter(|name| !EXTRAS.iter().any(|extra| name.contains(extra)))?;
    let Some(count) = name.rsplit_once("-of-").and_then(|(_, count)| count.parse::<u16>().ok()) else {
        return Some(vec![path.to_owned()]);
    };
    let part = |number: u16| path.replace(FIRST_PART, &format!("-{number:05}-of-"));
    let parts: Vec<String> = (1..=count.max(1)).map(part).collect();
    (path.contains(FIRST_PART) && parts.iter().all(|part| all.contains(part))).then_some(parts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quantisation_is_matched_whole_and_in_any_case() {
        let paths = "mmproj-F16.gguf m-BF16.gguf m-UD-Q4_K_M.gguf m.q4_0.gguf Q8_0/m-Q8_0-00002-of-00002.gguf \
            Q8_0/m-Q8_0-00001-of-00002.gguf m-Q6_K-00001-of-00002.gguf README.md";
        let paths: Vec<String> = paths.split_whitespace().map(str::to_owned).collect();
        let chosen = |wanted| choose(&paths, wanted).unwrap_or_default();
        assert_eq!(chosen(None), ["m-UD-Q4_K_M.gguf"]);
        assert_eq!(chosen(Some("Q4_0")), ["m.q4_0.gguf"]);
        assert_eq!(chosen(Some("q8_0")), [paths[5].clone(), paths[4].clone()]);
        assert!(["F16", "Q4_K", "Q6_K"].into_iter().all(|wanted| chosen(Some(wanted)).is_empty()));
        assert_eq!(quantisations(&paths), ["BF16", "Q4_K_M", "q4_0", "Q8_0"]);
    }
}
