//! Outlines and splices in each language.
#![allow(clippy::unwrap_used)]

use divvy_syntax::Language::*;
use divvy_syntax::*;

#[track_caller]
fn check(language: Language, source: &str, target: &str, reply: &str, expected: &str) {
    let spliced = splice(language, source.as_bytes(), target, reply).unwrap();
    assert_eq!(String::from_utf8(spliced).unwrap(), expected);
}

#[test]
fn outlines_name_functions_tests_and_placeholders() {
    let cases = [
        (
            Python,
            "def a():\n    \"\"\"Doc.\"\"\"\nclass C:\n    def b(self):\n        raise NotImplementedError\n    def c(self):\n        return 0\ndef d():\n    # TODO\n    return None\ndef test_a():\n    a()\n",
            "a? C C.b? C.c d? test_a!",
        ),
        (
            Rust,
            "pub fn a() -> u8 { todo!() }\nimpl<T> X for C<T> { fn b(&self) -> u8 { 0 } }\n#[cfg(test)]\nmod tests {\n#[test]\nfn t() { a(); }\n}\n",
            "a? C C.b tests tests.t!",
        ),
        (
            Go,
            "package p\ntype C struct{}\nfunc (c *C) B() int { panic(\"not implemented\") }\nfunc a() int {\n// TODO\nreturn 0\n}\nfunc TestA(t *T) { a() }\n",
            "C C.B? a? TestA!",
        ),
        (
            JavaScript,
            "export function a() { throw new Error('TODO'); }\nconst b = (x) => x;\nexports.c = function () {};\ndescribe('s', () => { it('works', () => a()); });\n",
            "a? b c? s s.works!",
        ),
        (Rust, "#[get(\"/latest\")]\nfn a() { b() }\n#[tokio::test]\nasync fn t() { a() }\n", "a t!"),
        (
            Java,
            "package p;\nclass C {\n  static final int N = 1;\n  C() {}\n  int a() { throw new UnsupportedOperationException(); }\n  void hook() {}\n  @Test\n  void t() { a(); }\n  enum E { X; int b() { return 0; /* TODO */ } }\n}\n",
            "C C.N C.C C.a? C.hook C.t! C.E E.b?",
        ),
        (
            C,
            "#ifndef X\n#define N 1\ntypedef struct { int n; } T;\nint a(void);\nAPI(T *) b(int n) { return make(n); }\nchar **a(int n) { (void)n; /* TODO */ return 0; }\n#endif\nstatic void test_a(void) { a(1); }\n",
            "N T b a? test_a!",
        ),
        (
            Cpp,
            "namespace n {\nclass C { int x; C() {} int a() const; };\ntemplate <class T> T& D<T>::b() { throw std::logic_error(\"not implemented\"); }\n}\nTEST(Suite, Works) { a(); }\n",
            "C C.x C.C D.b? Suite.Works!",
        ),
        (
            Ruby,
            "module M\n  N = 1\n  def self.a\n    raise NotImplementedError\n  end\n  def b(x) = x\nend\nclass T < Minitest::Test\n  def test_a\n    M.a\n  end\nend\ndescribe M do\n  it 'works' do\n    M.a\n  end\nend\n",
            "M M.N M.a? M.b T T.test_a! M M.works!",
        ),
    ];
    for (language, source, expected) in cases {
        let mark = |item: &Item| {
            if item.kind == Kind::Test {
                "!"
            } else if item.unfinished {
                "?"
            } else {
                ""
            }
        };
        let seen: Vec<_> =
            outline(language, source.as_bytes()).iter().map(|item| item.path() + mark(item)).collect();
        assert_eq!(seen.join(" "), expected);
        assert_eq!(syntax_error(language, source.as_bytes()), None);
    }
    assert_eq!(syntax_error(Python, b"x = 1\ndef a(:\n    pass\n"), Some(2));
}

#[test]
fn only_the_target_its_helpers_and_their_imports_are_taken() {
    check(
        Python,
        "\"\"\"Module.\"\"\"\n\n\n@cache\ndef a(x):\n    \"\"\"Mine.\"\"\"\n    pass\n\n\ndef b():\n    return 1\n",
        "a",
        "import os, re\nfrom mod import a\ndef clean(x):\n    return re.sub('a', '', x)\ndef unused():\n    return 0\ndef a(x):\n    \"\"\"Theirs.\"\"\"\n    result = math.sqrt(clean(x))\n    return result + b()\ndef b():\n    return 2\nresult = a(1)\nprint(result)",
        "\"\"\"Module.\"\"\"\n\nimport re\nimport math\n\n\ndef clean(x):\n    return re.sub('a', '', x)\n\n\n@cache\ndef a(x):\n    \"\"\"Mine.\"\"\"\n    result = math.sqrt(clean(x))\n    return result + b()\n\n\ndef b():\n    return 1\n",
    );
}

#[test]
fn a_variable_named_like_a_module_is_not_imported() {
    check(
        Python,
        "def a(string): ...\n",
        "a",
        "def a(string):\n    return string.lower()",
        "def a(string):\n    return string.lower()\n",
    );
}

#[test]
fn a_method_moves_to_its_indent_and_its_strings_do_not() {
    let source = "class A:\n    def f(self):\n        return 1\nclass B:\n    def f(self):\n        'Doc.'\n";
    let expected = source.replace("'Doc.'\n", "'Doc.'\n        return '''a\nb'''\n");
    check(Python, source, "B.f", "def f(self):\n    return '''a\nb'''", &expected);
    check(Python, source, "B.f", "    def f(self):\n        return '''a\nb'''", &expected);
    check(
        TypeScript,
        "class A {\n  f(): number {}\n}\n",
        "A.f",
        "f(): number {\n  return 1;\n}",
        "class A {\n  f(): number {\n    return 1;\n  }\n}\n",
    );
}

#[test]
fn visibility_exports_and_comments_stay() {
    check(
        Rust,
        "//! Crate.\n\n/// Mine.\npub fn a() -> usize {\n    todo!()\n}\n",
        "a",
        "/// Theirs.\nfn a() -> usize {\n    HashSet::<u8>::new().len()\n}\nfn main() {}",
        "//! Crate.\n\nuse std::collections::HashSet;\n\n/// Mine.\npub fn a() -> usize {\n    HashSet::<u8>::new().len()\n}\n",
    );
    check(
        Go,
        "package p\n\n// A shouts.\nfunc A(s string) string { panic(\"todo\") }\n",
        "A",
        "package main\nimport (\n\t\"fmt\"\n\t\"strings\"\n)\nfunc A(s string) string { return strings.ToUpper(s) }\nfunc main() { fmt.Println() }",
        "package p\n\nimport \"strings\"\n\n// A shouts.\nfunc A(s string) string { return strings.ToUpper(s) }\n",
    );
    check(
        TypeScript,
        "export function a() {}\n",
        "a",
        "function a() { return 1; }",
        "export function a() { return 1; }\n",
    );
    check(
        JavaScript,
        "exports.a = () => {};\n",
        "a",
        "function a() { return 1; }",
        "exports.a = function a() { return 1; };\n",
    );
}

#[test]
fn a_new_function_is_added_before_the_script_runs() {
    check(Python, "x = 1\n", "a", "def a():\n    return 1", "x = 1\n\n\ndef a():\n    return 1\n");
    check(
        Python,
        "x = 1\nif __name__ == '__main__':\n    a()\n",
        "a",
        "def a():\n    return 1",
        "x = 1\ndef a():\n    return 1\n\n\nif __name__ == '__main__':\n    a()\n",
    );
}

#[test]
fn a_bom_crlf_and_foreign_bytes_survive() {
    let source = b"\xef\xbb\xbfdef a():\r\n    pass\r\n# caf\xe9\r\n";
    let spliced = splice(Python, source, "a", "def a():\n    return re.I\n").unwrap();
    assert_eq!(spliced, b"\xef\xbb\xbfimport re\r\n\r\ndef a():\r\n    return re.I\r\n# caf\xe9\r\n");
}

#[test]
fn unusable_code_is_refused_by_name() {
    let refusal = |reply| splice(Python, b"def a():\n    pass\n", "a", reply).unwrap_err();
    assert_eq!(refusal("def b():\n    return 1"), SpliceError::Missing("a".into()));
    assert_eq!(refusal("def a():\n    return [1 2 for]"), SpliceError::Syntax("a".into()));
    assert_eq!(refusal("def a():\n    pass"), SpliceError::Unfinished("a".into()));
}

#[test]
fn a_test_that_is_a_macro_and_a_block_is_one_item() {
    let source = "TEST_CASE(\"adds up\") {\n    REQUIRE(sum(1) == 1);\n}\n";
    let [test] = &outline(Cpp, source.as_bytes())[..] else { panic!("one item") };
    assert_eq!((test.kind, test.name.as_str(), test.lines.clone()), (Kind::Test, "adds up", 1..4));
    assert!(test.uses.contains("sum"));
}

#[test]
fn a_java_method_replaces_its_overload_and_its_helper_joins_the_class() {
    check(
        Java,
        "package p;\n\nclass A {\n    @Override\n    public int f(int n) {\n        return 0; // TODO\n    }\n\n    int f() {\n        return f(1);\n    }\n}\n",
        "A.f",
        "import java.io.File;\n@Override\npublic int f(int n) {\n    return all(n).size();\n}\nList<File> all(int n) {\n    return null;\n}",
        "package p;\n\nimport java.io.File;\nimport java.util.List;\n\nclass A {\n    @Override\n    public int f(int n) {\n        return all(n).size();\n    }\n\n    List<File> all(int n) {\n        return null;\n    }\n\n    int f() {\n        return f(1);\n    }\n}\n",
    );
}

#[test]
fn a_c_function_gets_each_header_once_and_outside_any_condition() {
    let start = "#include <stdlib.h>\n#ifdef _WIN32\n#include <io.h>\n#endif\n\nint f(char *s);\n\n";
    let code = "int CDECL f(char *s) { return abs(strlen(s) - strcmp(s, \"\")); }\n";
    check(
        C,
        &format!("{start}int CDECL f(char *s) {{ return 0; /* TODO */ }}\n"),
        "f",
        code,
        &(start.replace("#ifdef", "#include <string.h>\n#ifdef") + code),
    );
    let code = "int A::f() { return std::vector<int>(2).size(); }\n";
    let expected = format!("#include \"a.h\"\n#include <vector>\n\n{code}");
    check(Cpp, "#include \"a.h\"\n\nint A::f() { return 0; }\n", "A.f", code, &expected);
}

#[test]
fn a_long_row_of_comments_hides_no_item() {
    let row = "# note\n".repeat(50);
    let source = format!("def f():\n    return '''\n{row}# end'''\n{row}\ndef g():\n    return 1\n");
    let items = outline(Python, source.as_bytes());
    assert_eq!(Vec::from_iter(items.iter().map(|item| &*item.name)), ["f", "g"]);
    assert!(syntax_errors(Python, source.as_bytes()).is_empty());
    assert_eq!(items[1].text(source.as_bytes()).trim(), "def g():\n    return 1");
}
