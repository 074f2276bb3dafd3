//! What can be told from models' names.

/// Where local servers listen unless told otherwise.
pub const USUAL_ADDRESSES: &[(&str, &str)] = &[
    ("Ollama", "http://127.0.0.1:11434/v1"),
    ("LM Studio", "http://127.0.0.1:1234/v1"),
    ("llama.cpp", "http://127.0.0.1:8080/v1"),
    ("vLLM", "http://127.0.0.1:8000/v1"),
];
const NOT_CHAT: &[&str] =
    &["embed", "rerank", "minilm", "bge-", "whisper", "tts", "-base", ":base", "guard", "ocr"];
const BASE: &[&str] = &["base", "text", "pt"];
const TUNED: &[&str] = &["instruct", "it", "chat"];
/// Assumed for the ranking alone, where neither the server nor the name tells.
const USUAL_SIZE: u64 = 4_000_000_000;
/// Ollama lists these beside local models, but they send the code away.
const REMOTE_ENDS: &[&str] = &[":cloud", "-cloud"];
const FOR_CODE: &[&str] = &["code", "devstral"];
/// A larger model than this is often on disk, and seldom usable.
const LARGEST_PREFERRED: u64 = 36_000_000_000;

/// The best bet for writing code: a chat model, made for code if there is one, and the largest of those.
pub fn choose_model(names: &[String]) -> Option<&str> {
    choose_by_size(names, |_| None)
}

/// `told` gives a model's parameters, where its server has told them.
pub(crate) fn choose_by_size(names: &[String], told: impl Fn(&str) -> Option<u64>) -> Option<&str> {
    let ranked = names.iter().rev().filter_map(|name| {
        let lower = name.to_lowercase();
        let has = |words: &[&str]| words.iter().any(|word| lower.contains(word));
        let size = told(name).or(parameters_in_name(name)).unwrap_or(USUAL_SIZE);
        let usable = !has(NOT_CHAT) && !REMOTE_ENDS.iter().any(|end| lower.ends_with(end));
        usable.then(|| {
            ((!is_base(&lower, names), size <= LARGEST_PREFERRED, has(FOR_CODE), size), name.as_str())
        })
    });
    ranked.max_by_key(|(rank, _)| *rank).map(|(_, name)| name)
}

/// No server says whether a model is tuned for chat, so its name must, or that of a tuned twin beside it.
fn is_base(lower: &str, names: &[String]) -> bool {
    let has = |name: &str, marks: &[&str]| name.split(['-', ':', '_', '/']).any(|word| marks.contains(&word));
    let is_twin =
        |other: &String| other.to_lowercase().strip_prefix(lower).is_some_and(|rest| has(rest, TUNED));
    // In an Ollama tag, `code` is the variant that only completes code.
    let completes =
        lower.starts_with("starcoder") || lower.split_once(':').is_some_and(|(_, tag)| has(tag, &["code"]));
    !has(lower, TUNED) && (completes || has(lower, BASE) || names.iter().any(is_twin))
}

/// The size in a name such as `qwen2.5-coder:1.5b` or `SmolLM2-360M`.
pub fn parameters_in_name(name: &str) -> Option<u64> {
    let name = name.to_lowercase();
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '.');
    let sizes = words.filter_map(|word| {
        // Gemma's `E4B` is its effective size.
        let word = word.trim_end_matches(".gguf").trim_start_matches('e');
        let (number, unit) = word
            .strip_suffix('b')
            .map(|number| (number, 1e9))
            .or(word.strip_suffix('m').map(|number| (number, 1e6)))?;
        Some((number.parse::<f64>().ok()? * unit).round() as u64)
    });
    // `1M` in a name is a context length.
    sizes.filter(|&size| size >= 50_000_000).max()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_from_names() {
        let cases = [
            ("qwen2.5-coder:1.5b", Some(1_500_000_000)),
            ("SmolLM2-360M-Instruct", Some(360_000_000)),
            ("Qwen3-30B-A3B-1M", Some(30_000_000_000)),
            ("gemma-3n-e4b", Some(4_000_000_000)),
            ("gpt-4o-mini", None),
        ];
        for (name, size) in cases {
            assert_eq!(parameters_in_name(name), size, "{name}");
        }
    }

    #[test]
    fn a_local_chat_model_for_code_is_chosen() {
        let choice = |names: &str| {
            choose_model(&names.split(' ').map(str::to_owned).collect::<Vec<_>>()).map(str::to_owned)
        };
        assert_eq!(
            choice("nomic-embed-text llama3:8b qwen2.5-coder:7b qwen2.5-coder:1.5b").unwrap(),
            "qwen2.5-coder:7b"
        );
        assert_eq!(choice("qwen3-coder:30b-cloud llama3:70b gemma3:4b").unwrap(), "gemma3:4b");
        assert_eq!(choice("smollm2:360m phi-4-mini").unwrap(), "phi-4-mini");
        assert_eq!(
            choice("codellama:13b-code starcoder2:15b llama3:8b-text-q4_0 gemma3:1b").unwrap(),
            "gemma3:1b"
        );
        assert_eq!(
            choice("Qwen2.5-Coder-7B Qwen2.5-Coder-7B-Instruct").unwrap(),
            "Qwen2.5-Coder-7B-Instruct"
        );
        assert_eq!(choice("first second").unwrap(), "first");
        assert_eq!(choice("nomic-embed-text"), None);
    }
}
