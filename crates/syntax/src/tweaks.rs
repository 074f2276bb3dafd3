//! Small changes to a statement that need no model: another operator, name, argument or call from nearby.

use std::collections::BTreeSet;
use std::ops::Range;

use tree_sitter::Node;

use crate::Language;
use crate::languages::Idioms;
use crate::nodes::{children, descendants, text};
use crate::statements::{is_argument_list, is_field, nodes_on};
use crate::tokens::{ancestors, is_number};

/// Within a group, each is often written in place of the others.
const CONFUSED: &[&str] = &[
    "< <= > >= == !=",
    "=== !==",
    "+ -",
    "* / // %",
    "+= -= =",
    "and or",
    "&& ||",
    "& |",
    "True False",
    "true false",
    ".. ..=",
    "break continue",
    "min max",
    "any all",
    "some every",
    "floor ceil round",
    "append extend",
    "strip lstrip rstrip",
    "split rsplit",
    "find rfind",
    "partition rpartition",
    "indexOf lastIndexOf",
    "Index LastIndex",
    "startswith endswith",
    "lower upper",
    "keys values items",
];
/// Pairs that are more than one token.
const NEGATED: &[(&str, &str)] = &[("is", "is not"), ("in", "not in")];
const MEMBER_FIELDS: &[&str] = &["attribute", "property", "field"];
/// Of the names in scope, so many of the most alike are tried.
const NEAR_NAMES: usize = 6;

#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Tweak {
    pub span: Range<usize>,
    pub text: String,
    /// How likely a change of its kind is to be a fix, from 0 to 1.
    pub weight: f64,
}

struct Tweaker<'a> {
    source: &'a [u8],
    idioms: Idioms,
    values: &'static [&'static str],
    /// The variables and calls of the function, and the members that the file uses.
    variables: BTreeSet<String>,
    callees: BTreeSet<String>,
    members: BTreeSet<String>,
    found: Vec<Tweak>,
}

/// For each range of `lines`, its tweaks. Names come from the lines of `scope`.
pub fn tweaks(
    language: Language,
    source: &[u8],
    scope: &Range<usize>,
    lines: &[Range<usize>],
) -> Vec<Vec<Tweak>> {
    let Some(tree) = language.parse(source) else { return Vec::new() };
    let names = |nodes: &[Node<'_>], is: fn(Node<'_>) -> bool| {
        nodes.iter().filter(|node| is(**node)).map(|node| text(source, *node)).collect()
    };
    let (near, all) = (nodes_on(tree.root_node(), scope), descendants(tree.root_node()).collect::<Vec<_>>());
    let mut tweaker = Tweaker {
        source,
        idioms: language.grammar().idioms,
        values: language.grammar().values,
        variables: names(&near, is_variable),
        callees: names(&all, is_callee),
        members: names(&all, is_member),
        found: Vec::new(),
    };
    let of = |lines: &Range<usize>| {
        nodes_on(tree.root_node(), lines).into_iter().for_each(|node| tweaker.visit(node));
        std::mem::take(&mut tweaker.found)
    };
    lines.iter().map(of).collect()
}

fn is_member(node: Node<'_>) -> bool {
    let is_method =
        is_field(node, "name") && node.parent().is_some_and(|call| call.kind().ends_with("invocation"));
    node.kind().contains("identifier")
        && (is_method || MEMBER_FIELDS.iter().any(|field| is_field(node, field)))
}

fn is_callee(node: Node<'_>) -> bool {
    node.kind() == "identifier" && is_field(node, "function")
}

fn is_variable(node: Node<'_>) -> bool {
    let is_label =
        || is_field(node, "name") && node.parent().is_some_and(|parent| !parent.kind().contains("param"));
    let is_type = || ancestors(node).any(|above| above.kind() == "type");
    node.kind() == "identifier" && !is_member(node) && !is_callee(node) && !is_label() && !is_type()
}

fn without_brackets(node: Node<'_>) -> Node<'_> {
    node.named_child(0)
        .filter(|_| ["parenthesized_expression", "condition_clause"].contains(&node.kind()))
        .unwrap_or(node)
}

impl Tweaker<'_> {
    /// A variable, a member or a call that is read as a whole.
    fn is_value(&self, node: Node<'_>) -> bool {
        let is_assigned =
            is_field(node, "left") && node.parent().is_some_and(|parent| parent.kind().contains("assign"));
        (is_variable(node) || self.values.contains(&node.kind()))
            && !is_assigned
            && !["function", "declarator"].iter().any(|field| is_field(node, field))
    }

    fn add(&mut self, node: Node<'_>, text: String, weight: f64) {
        self.found.push(Tweak { span: node.byte_range(), text, weight });
    }

    fn visit(&mut self, node: Node<'_>) {
        let own = text(self.source, node);
        if node.child_count() == 0 || !node.is_named() {
            self.confuse(node, &own);
            self.rename(node, &own);
        }
        if let Some(number) = own.parse::<i32>().ok().map(i64::from).filter(|_| is_number(node)) {
            for other in
                BTreeSet::from([number + 1, number - 1, 0]).into_iter().filter(|other| *other != number)
            {
                self.add(node, other.to_string(), 0.6);
            }
        }
        if is_field(node, "condition") {
            self.change_condition(without_brackets(node));
        }
        if is_argument_list(node) {
            self.change_arguments(node, &own);
        }
        if self.is_value(node) && own != "self" {
            for wrapper in self.idioms.wrappers {
                self.add(node, wrapper.replace("{}", &own), 0.15);
            }
            for step in ["+ 1", "- 1"].into_iter().filter(|_| !is_field(node, "object")) {
                self.add(node, format!("{own} {step}"), 0.12);
            }
            self.negate_operand(node, &own);
        }
        if let Some(operand) = own.strip_prefix(self.idioms.not).filter(|_| node.named_child_count() == 1) {
            self.add(node, operand.to_owned(), 0.9);
        }
    }

    fn confuse(&mut self, node: Node<'_>, own: &str) {
        let groups = CONFUSED.iter().filter(|group| group.split(' ').any(|word| word == own));
        let negated = NEGATED.iter().flat_map(|&(plain, not)| [(plain, not), (not, plain)]);
        let is_plain_assignment =
            own == "=" && node.parent().is_none_or(|parent| !parent.kind().starts_with("assignment"));
        let others = groups
            .flat_map(|group| group.split(' '))
            .chain(negated.filter(|pair| pair.0 == own).map(|pair| pair.1));
        for other in others.filter(|other| *other != own && !is_plain_assignment) {
            self.add(node, other.to_owned(), if own == "=" { 0.1 } else { 0.8 });
        }
    }

    fn rename(&mut self, node: Node<'_>, own: &str) {
        let pool = match node {
            _ if is_member(node) => &self.members,
            _ if is_callee(node) => &self.callees,
            _ if is_variable(node) && own != "self" => &self.variables,
            _ => return,
        };
        let others = pool.iter().filter(|name| *name != own && *name != "self");
        let mut alike: Vec<(f64, String)> =
            others.map(|name| (strsim::jaro(own, name), name.clone())).collect();
        alike.sort_by(|one, other| other.0.total_cmp(&one.0));
        for (likeness, name) in alike.into_iter().take(NEAR_NAMES) {
            self.add(node, name, 0.1 + 0.4 * likeness.powi(3));
        }
    }

    fn negate_operand(&mut self, node: Node<'_>, own: &str) {
        let joins = |sign: Node<'_>| ["and", "or", "&&", "||", "return"].contains(&sign.kind());
        if [node.prev_sibling(), node.next_sibling()].into_iter().flatten().any(joins) {
            self.add(node, format!("{}{own}", self.idioms.not), 0.5);
        }
    }

    fn change_condition(&mut self, condition: Node<'_>) {
        let (Idioms { not, and, is_set, .. }, own) = (self.idioms, text(self.source, condition));
        let is_simple = self.is_value(condition);
        self.add(condition, if is_simple { format!("{not}{own}") } else { format!("{not}({own})") }, 0.7);
        let values =
            descendants(condition).filter(|node| self.is_value(*node) && !node.kind().contains("call"));
        for value in values.take(NEAR_NAMES).filter(|_| !is_set.is_empty()).collect::<Vec<_>>() {
            let name = text(self.source, value);
            let guard = is_set.replace("{}", &name);
            match value == condition
                || value.parent().is_some_and(|parent| parent.kind() == "boolean_operator")
            {
                true => self.add(value, guard, 0.6),
                false if name != "self" => self.add(condition, format!("{guard} {and} {own}"), 0.3),
                false => {}
            }
        }
    }

    fn change_arguments(&mut self, list: Node<'_>, own: &str) {
        let arguments = children(list);
        for pair in arguments.windows(2) {
            let [first, second] = [pair[0], pair[1]].map(|argument| text(self.source, argument));
            let between = String::from_utf8_lossy(&self.source[pair[0].end_byte()..pair[1].start_byte()]);
            let span = pair[0].start_byte()..pair[1].end_byte();
            self.found.push(Tweak { span, text: format!("{second}{between}{first}"), weight: 0.4 });
        }
        let Some(start) = own.strip_suffix(')').filter(|start| !start.trim_end().ends_with(',')) else {
            return;
        };
        let (comma, nothing) = (if arguments.is_empty() { "" } else { ", " }, self.idioms.nothing);
        let unused =
            self.variables.iter().filter(|name| *name != "self" && !own.contains(*name)).take(2 * NEAR_NAMES);
        let mut further: Vec<String> = unused.cloned().collect();
        if self.idioms.has_keyword_arguments {
            further.extend(further.clone().iter().map(|name| format!("{name}={name}")));
        }
        further.extend((!nothing.is_empty()).then(|| nothing.to_owned()));
        for argument in further {
            self.add(
                list,
                format!("{start}{comma}{argument})"),
                if argument == nothing { 0.3 } else { 0.12 },
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_one_line_fixes_are_among_the_tweaks() {
        let python =
            |line: &str| format!("def f(self, start, end, limit):\n    self.size = self.sizes\n    {line}\n");
        let cases = [
            (Language::Python, python("return start < end"), "return start <= end"),
            (Language::Python, python("return start is not None"), "return start is None"),
            (Language::Python, python("return self.size"), "return self.sizes"),
            (Language::Python, python("return g(start, end)"), "return g(end, start)"),
            (Language::Python, python("return g(start)"), "return g(start, limit=limit)"),
            (Language::Python, python("return start[0]"), "return start[-1]"),
            (Language::Python, python("if not limit: pass"), "if limit: pass"),
            (Language::Python, python("if limit: pass"), "if limit is not None: pass"),
            (
                Language::Go,
                "package a\nfunc f(a, b *T) {\n\tif a.x > 0 { g() }\n}\n".into(),
                "if a != nil && a.x > 0 { g() }",
            ),
            (
                Language::Rust,
                "fn f(n: u8) {\n    g();\n    for i in 0..n { g() }\n}\n".into(),
                "for i in 0..=n { g() }",
            ),
            (
                Language::JavaScript,
                "function f(a, b) {\n  g();\n  return a.trim() + a;\n}\n".into(),
                "return a.trim() + b;",
            ),
            (
                Language::Java,
                "class A { int f(List<T> a) {\n  a.last();\n  if (a.first() > 0) g();\n} }\n".into(),
                "if (a.last() > 0) g();",
            ),
            (
                Language::C,
                "int f(T *a) {\n  g();\n  if (a->x > 0) g();\n}\n".into(),
                "if (a != NULL && a->x > 0) g();",
            ),
            (Language::Cpp, "int f(bool a) {\n  g();\n  if (a) g(1);\n}\n".into(), "if (!a) g(1);"),
        ];
        for (language, source, fixed) in cases {
            let found = tweaks(language, source.as_bytes(), &(1..5), std::slice::from_ref(&(3..4))).concat();
            let applied = |tweak: &Tweak| {
                [&source[..tweak.span.start], &tweak.text, &source[tweak.span.end..]].concat()
            };
            assert!(found.iter().any(|tweak| applied(tweak).contains(fixed)), "{fixed}");
        }
    }
}
