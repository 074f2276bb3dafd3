[(preproc_if) (preproc_ifdef) (preproc_else) (preproc_elif)] @group
(linkage_specification body: (declaration_list) @group)
(expression_statement . (call_expression) @inner)

; TEST(group, name), then a block
((call_expression function: (identifier) @_macro arguments: (argument_list . (_) @owner . (_) @title)) @test
  (#any-of? @_macro "TEST" "Test"))
((function_definition declarator: (function_declarator declarator: (identifier) @name)) @test
  (#match? @name "^test_|_should_"))
(function_definition declarator: (_) @name) @function

(type_definition declarator: (_) @name) @definition
(enum_specifier name: (_) @name body: (_)) @definition
(union_specifier name: (_) @name body: (_)) @definition
(struct_specifier name: (_) @name body: (_)) @definition
(declaration declarator: (init_declarator) @name) @definition
(preproc_def name: (_) @name value: (_)) @definition
(preproc_function_def name: (_) @name) @definition

(preproc_include) @import
