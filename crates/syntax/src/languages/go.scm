((function_declaration name: (_) @name) @test (#match? @name "^Test"))
(function_declaration name: (_) @name) @function

((method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name) @test
  (#match? @name "^Test"))
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name) @function

(type_declaration . [(type_spec name: (_) @name) (type_alias name: (_) @name)]) @definition
(const_declaration . (const_spec . (identifier) @name)) @definition
(var_declaration . (var_spec . (identifier) @name)) @definition

(import_declaration) @import
