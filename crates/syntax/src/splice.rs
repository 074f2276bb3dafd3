//! Taking one function from a model's code into a file, and leaving every other byte alone.

use std::ops::Range;

use crate::nodes::descendants;
use crate::{Item, Kind, Language, imports, outline, with_line_ends_of};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SpliceError {
    #[error("the code does not define `{0}`")]
    Missing(String),
    #[error("the code for `{0}` has a syntax error")]
    Syntax(String),
    #[error("the code for `{0}` is still a placeholder")]
    Unfinished(String),
}

/// Puts the reply's `target` in place of the file's, or adds it, with the new helpers and imports that it uses.
/// The file keeps its comments, attributes and docstring for the target.
pub fn splice(language: Language, source: &[u8], target: &str, reply: &str) -> Result<Vec<u8>, SpliceError> {
    let items = outline(language, source);
    let mut old =
        find(&items, target, |_| true).filter(|item| item.path() == target || !target.contains(['.', ':']));
    let reply = readable(language, reply, &items, old);
    let (reply, offered) = (reply.as_bytes(), outline(language, reply.as_bytes()));
    let new = find(&offered, target, |item| !item.unfinished).or_else(|| find(&offered, target, |_| true));
    let new = new.ok_or_else(|| SpliceError::Missing(target.to_owned()))?;
    if !language.conventions().allows_redefinition {
        old = old.map(|old| overload(&items, old, new));
    }
    let added = with_helpers(new, &offered, &items);
    if added.iter().any(|item| item.broken) {
        return Err(SpliceError::Syntax(target.to_owned()));
    }
    if new.unfinished {
        return Err(SpliceError::Unfinished(target.to_owned()));
    }
    let file = Splicer { language, source, items: &items, reply };
    let mut edits = Vec::new();
    let statements = imports::needed(language, (source, &items), (reply, &offered), &added);
    if !statements.is_empty() {
        let at = imports::place(language, source, &items);
        let is_first = !items.first().is_some_and(|item| item.kind == Kind::Import);
        let before = if at > 3 && (is_first || source[at - 1] != b'\n') { "\n" } else { "" };
        let after = if is_first && !source[at..].starts_with(b"\n") && !source[at..].starts_with(b"\r") {
            "\n"
        } else {
            ""
        };
        edits.push((at..at, format!("{before}{}\n{after}", statements.join("\n"))));
    }
    edits.extend(
        added.iter().filter(|item| old.is_none() || **item != new).map(|item| file.insertion(item, old)),
    );
    edits.extend(old.map(|old| file.replacement(old, new)));
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut spliced, mut from) = (Vec::new(), 0);
    for (range, text) in edits {
        spliced.extend(&source[from..range.start.max(from)]);
        spliced.extend(with_line_ends_of(source, &text).bytes());
        from = range.end.max(from);
    }
    spliced.extend(&source[from..]);
    if old.is_none() && new.top_level && !new.signature.contains("exports") {
        let export = language.rules().export(
            &new.name,
            &String::from_utf8_lossy(source),
            &String::from_utf8_lossy(reply),
        );
        spliced.extend(
            export.iter().flat_map(|line| with_line_ends_of(source, &format!("\n{line}\n")).into_bytes()),
        );
    }
    Ok(spliced)
}

/// By its whole path if there is such an item, else by its name. Of two, the later one counts.
fn find<'a>(items: &'a [Item], target: &str, fits: impl Fn(&Item) -> bool) -> Option<&'a Item> {
    let name = target.rsplit(['.', ':']).next().unwrap_or(target);
    let named = items.iter().filter(|item| item.name == name && fits(item));
    named.max_by_key(|item| (item.kind == Kind::Function, item.path() == target.replace("::", ".")))
}

/// Of the functions that share the path of `old`, the one that `new` is meant to replace.
fn overload<'a>(items: &'a [Item], old: &'a Item, new: &Item) -> &'a Item {
    let head = |item: &Item| item.signature.split_whitespace().collect::<String>();
    let namesakes = items.iter().filter(|item| item.kind == old.kind && item.path() == old.path());
    namesakes.max_by_key(|item| (head(item) == head(new), item.unfinished)).unwrap_or(old)
}

/// In some languages a method parses only inside a class.
fn readable(language: Language, reply: &str, items: &[Item], old: Option<&Item>) -> String {
    let reply = reply.replace("\r\n", "\n") + "\n";
    if !language.rules().needs_class(
        &reply,
        &outline(language, reply.as_bytes()),
        old.is_some_and(|old| !old.top_level),
    ) {
        return reply;
    }
    let first_class = items.iter().find(|item| item.kind == Kind::Container).map(|class| class.name.as_str());
    let class = old.and_then(|old| old.owner.as_deref()).or(first_class).filter(|name| !name.contains(' '));
    let (imports, members): (String, String) =
        reply.split_inclusive('\n').partition(|line| line.starts_with("import "));
    format!("{imports}class {} {{\n{members}}}\n", class.unwrap_or("_"))
}

/// The target, and what it uses that the reply defines and the file does not, in the reply's order.
fn with_helpers<'a>(target: &'a Item, offered: &'a [Item], existing: &[Item]) -> Vec<&'a Item> {
    let mut added = vec![target];
    let is_inside =
        |item: &Item, outer: &Item| outer.span.start <= item.span.start && item.span.end <= outer.span.end;
    while let Some(helper) = offered.iter().find(|item| {
        !matches!(item.kind, Kind::Import | Kind::Test)
            && (item.top_level || item.owner == target.owner)
            && !existing.iter().any(|known| {
                known.name == item.name
                    && (known.top_level || known.owner == target.owner || !target.top_level)
            })
            && !added.iter().any(|known| is_inside(item, known) || is_inside(known, item))
            && added.iter().any(|user| user.uses.contains(&item.name))
            && !is_example(item, target)
    }) {
        added.push(helper);
    }
    added.sort_by_key(|item| item.span.start);
    added
}

/// `result = target(…)` below a function that has its own variable `result`.
fn is_example(item: &Item, target: &Item) -> bool {
    item.kind == Kind::Definition
        && item.span.start > target.span.start
        && (item.uses.contains(&target.name) || !item.name.contains(char::is_uppercase))
}

struct Splicer<'a> {
    language: Language,
    source: &'a [u8],
    items: &'a [Item],
    reply: &'a [u8],
}

impl Splicer<'_> {
    fn replacement(&self, old: &Item, new: &Item) -> (Range<usize>, String) {
        let (place, taken) = match &old.value {
            Some(value) => (value.clone(), new.value.clone().unwrap_or(new.definition.clone())),
            None => (old.definition.clone(), new.definition.clone()),
        };
        let indent = indent_at(self.source, place.start);
        let moved = |range: Range<usize>| self.moved(range, new, &indent);
        let mut text = match (&old.docstring, &new.body) {
            (Some(docstring), Some(body)) => {
                let own = String::from_utf8_lossy(&self.source[docstring.clone()]);
                let is_inline = !self.reply[taken.start..body.start].contains(&b'\n');
                let inner = indent_at(self.reply, body.start).replacen(
                    &indent_at(self.reply, taken.start),
                    &indent,
                    1,
                );
                let inner = if is_inline { format!("{indent}    ") } else { inner };
                let head = moved(taken.start..new.docstring.as_ref().unwrap_or(body).start);
                let code =
                    moved(new.docstring.as_ref().map_or(body.start, |docstring| docstring.end)..taken.end);
                format!("{}\n{inner}{own}\n{inner}{}", head.trim_end(), code.trim_start())
            }
            _ => moved(taken),
        };
        if let Some((visibility, _)) = old
            .signature
            .split_once(' ')
            .filter(|(first, _)| first.starts_with("pub") && !text.starts_with("pub"))
        {
            text = format!("{visibility} {text}");
        }
        (place, text)
    }

    /// A helper goes above the top-level item that holds its user, a member beside its fellows, and a new target last.
    fn insertion(&self, item: &Item, user: Option<&Item>) -> (Range<usize>, String) {
        let gap = if item.top_level { self.language.conventions().gap } else { "\n\n" };
        let fellow = user
            .filter(|user| !user.top_level)
            .or_else(|| self.items.iter().rfind(|known| !known.top_level && known.owner == item.owner));
        if let Some(fellow) = fellow.filter(|_| !item.top_level) {
            let indent = indent_at(self.source, fellow.span.start);
            return (
                fellow.span.end..fellow.span.end,
                format!("{gap}{indent}{}", self.moved(item.span.clone(), item, &indent)),
            );
        }
        let text = self.moved(item.span.clone(), item, "");
        let holder = user.and_then(|user| {
            self.items.iter().find(|outer| outer.top_level && outer.span.contains(&user.span.start))
        });
        match holder.map(|holder| holder.span.start).or_else(|| self.program_start()) {
            Some(at) => (at..at, text + gap),
            None => {
                let end = self.source.len();
                let missing = if end == 0 { "" } else { &gap[usize::from(self.source.ends_with(b"\n"))..] };
                (end..end, format!("{missing}{text}\n"))
            }
        }
    }

    fn program_start(&self) -> Option<usize> {
        let start = self.language.grammar().program_start?.as_bytes();
        self.source.windows(start.len()).position(|window| window == start).map(|at| at + 1)
    }

    /// A part of the reply's `item` at another indent. Lines inside a string are data, and stay as they are.
    fn moved(&self, range: Range<usize>, item: &Item, indent: &str) -> String {
        let own = indent_at(self.reply, item.definition.start);
        let tree = (own != indent).then(|| self.language.parse(self.reply)).flatten();
        let nodes = tree.iter().flat_map(|tree| descendants(tree.root_node()));
        let strings: Vec<_> =
            nodes.filter(|node| node.kind().contains("string")).map(|node| node.byte_range()).collect();
        let mut at = range.start;
        let code = String::from_utf8_lossy(&self.reply[range.clone()]);
        let lines = code.split_inclusive('\n').map(|line| {
            let is_docstring = item.docstring.as_ref().is_some_and(|docstring| docstring.contains(&at));
            let stays = own == indent
                || at == range.start
                || line == "\n"
                || (!is_docstring && strings.iter().any(|string| string.start < at && at < string.end));
            at += line.len();
            if stays {
                line.to_owned()
            } else {
                format!("{indent}{}", line.strip_prefix(&own).unwrap_or(line))
            }
        });
        lines.collect()
    }
}

/// The indent of the line that holds `offset`.
fn indent_at(source: &[u8], offset: usize) -> String {
    let start = source[..offset].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
    source[start..].iter().take_while(|byte| b" \t".contains(byte)).map(|&byte| char::from(byte)).collect()
}
