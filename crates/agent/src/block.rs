//! Fenced code blocks in a reply. One that is not closed is no block.

#[derive(Debug, PartialEq, Eq)]
pub struct Block<'a> {
    pub tag: &'a str,
    pub code: String,
    /// The offset after its closing fence.
    pub end: usize,
}

struct Open<'a> {
    indent: &'a str,
    fence: &'a str,
    tag: &'a str,
    code: String,
    /// Blocks inside it, as in a Markdown file.
    inner: usize,
}

pub fn blocks(text: &str) -> Vec<Block<'_>> {
    let (mut blocks, mut open, mut end) = (Vec::new(), None::<Open<'_>>, 0);
    for line in text.split_inclusive('\n') {
        end += line.len();
        let rest = line.trim_start();
        let (indent, tag) = (&line[..line.len() - rest.len()], rest.trim_start_matches('`'));
        let (fence, tag) = (&rest[..rest.len() - tag.len()], tag.trim());
        let Some(block) = &mut open else {
            open = (fence.len() >= 3 && !tag.contains('`')).then(|| Open {
                indent,
                fence,
                tag,
                code: String::new(),
                inner: 0,
            });
            continue;
        };
        if fence.len() >= block.fence.len() && indent.len() <= block.indent.len() {
            match (tag.is_empty(), block.inner) {
                (true, 0) => {
                    blocks.extend(open.take().map(|Open { tag, code, .. }| Block { tag, code, end }));
                    continue;
                }
                (true, _) => block.inner -= 1,
                (false, _) => block.inner += 1,
            }
        }
        block.code += line.strip_prefix(block.indent).unwrap_or(line);
    }
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_closed_blocks_count_and_inner_fences_are_content() {
        let cases: [(&str, &[&str]); 5] = [
            ("Here:\n```py\na\n```\nand\n```\nb\n```", &["a\n", "b\n"]),
            ("```py\na\n", &[]),
            ("```py\ndef a():\n    '''\n    ```\n    '''\n```", &["def a():\n    '''\n    ```\n    '''\n"]),
            ("```md\nRun:\n```sh\nmake\n```\nDone.\n```", &["Run:\n```sh\nmake\n```\nDone.\n"]),
            ("1. Write\n   ```py\n   a\n   ```", &["a\n"]),
        ];
        for (text, expected) in cases {
            assert_eq!(blocks(text).iter().map(|block| &block.code).collect::<Vec<_>>(), expected, "{text}");
        }
    }
}
