(enum_body_declarations) @group

(method_declaration name: (_) @name) @function
(constructor_declaration name: (_) @name) @function

(class_declaration name: (_) @name) @container
(interface_declaration name: (_) @name) @container
(enum_declaration name: (_) @name) @container
(record_declaration name: (_) @name) @container

(field_declaration declarator: (variable_declarator name: (_) @name)) @definition
(constant_declaration declarator: (variable_declarator name: (_) @name)) @definition
(annotation_type_declaration name: (_) @name) @definition

(import_declaration) @import
