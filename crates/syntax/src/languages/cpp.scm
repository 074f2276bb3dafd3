; These come before the patterns of c.scm, and so outrank them.
(namespace_definition body: (_) @group)
(template_declaration [(function_definition) (class_specifier) (struct_specifier)] @inner)

; GoogleTest
((function_definition
  declarator: (function_declarator
    declarator: (identifier) @_macro
    parameters: (parameter_list . (_) @owner . (_) @title))) @test
  (#any-of? @_macro "TEST" "TEST_F" "TEST_P" "TYPED_TEST"))
; Catch2 and doctest
((call_expression function: (identifier) @_macro arguments: (argument_list . (string_literal) @title)) @test
  (#any-of? @_macro "TEST_CASE" "SCENARIO"))

(class_specifier name: (_) @name body: (_)) @container
(struct_specifier name: (_) @name body: (_)) @container

(alias_declaration name: (_) @name) @definition
(field_declaration declarator: (field_identifier) @name) @definition
