(function_item name: (_) @name) @function

(impl_item type: (_) @name) @container
(mod_item name: (_) @name) @container
(trait_item name: (_) @name) @container

(struct_item name: (_) @name) @definition
(enum_item name: (_) @name) @definition
(const_item name: (_) @name) @definition
(static_item name: (_) @name) @definition
(type_item name: (_) @name) @definition
(macro_definition name: (_) @name) @definition

(use_declaration) @import
