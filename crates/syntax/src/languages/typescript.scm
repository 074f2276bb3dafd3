(export_statement declaration: (_) @inner)
(expression_statement . (_) @inner)

(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(method_definition name: (_) @name) @function

; name = function
(lexical_declaration
  . (variable_declarator name: (_) @name value: [(arrow_function) (function_expression)] @value)) @function
(variable_declaration
  . (variable_declarator name: (_) @name value: [(arrow_function) (function_expression)] @value)) @function
(assignment_expression left: (_) @name right: [(arrow_function) (function_expression)] @value) @function

(class_declaration name: (_) @name) @container
(abstract_class_declaration name: (_) @name) @container

(import_statement) @import
((lexical_declaration . (variable_declarator value: (_) @_value)) @import (#match? @_value "^require\\("))
((variable_declaration . (variable_declarator value: (_) @_value)) @import (#match? @_value "^require\\("))
((assignment_expression right: (_) @_value) @import (#match? @_value "^require\\("))

(lexical_declaration . (variable_declarator name: (_) @name)) @definition
(variable_declaration . (variable_declarator name: (_) @name)) @definition
(assignment_expression left: (_) @name) @definition
(interface_declaration name: (_) @name) @definition
(type_alias_declaration name: (_) @name) @definition
(enum_declaration name: (_) @name) @definition

; test("name", () => …) and its relatives
((call_expression
  function: (_) @_callee
  arguments: (arguments . (_) @title [(arrow_function) (function_expression)] @value)) @test
  (#match? @_callee "^(test|it)($|\\.)"))
((call_expression
  function: (_) @_callee
  arguments: (arguments . (_) @title [(arrow_function) (function_expression)] @value)) @container
  (#match? @_callee "^(describe|suite)($|\\.)"))
