((method name: (_) @name) @test (#match? @name "^test_"))
((call method: (identifier) @_call arguments: (argument_list . (string) @title) block: (_) @value) @test
  (#any-of? @_call "it" "test" "specify"))
((call method: (identifier) @_call arguments: (argument_list . (_) @title) block: (_) @value) @container
  (#any-of? @_call "describe" "context"))

[(method name: (_) @name) (singleton_method name: (_) @name)] @function
[(class name: (_) @name) (module name: (_) @name)] @container
(singleton_class body: (_) @group)
(assignment left: (constant) @name) @definition
((call !receiver method: (identifier) @_call) @import (#any-of? @_call "require" "require_relative"))
