(decorated_definition definition: (_) @inner)
(expression_statement . (_) @inner)

((function_definition name: (_) @name) @test (#match? @name "^test"))
(function_definition name: (_) @name) @function
(class_definition name: (_) @name) @container
(assignment left: (_) @name) @definition
[(import_statement) (import_from_statement) (future_import_statement)] @import
