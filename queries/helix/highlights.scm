; Helix uses one file for a language, so this one covers all of HCL. A later pattern wins.

(identifier) @variable
(comment) @comment
(numeric_lit) @constant.numeric
(bool_lit) @constant.builtin.boolean
(null_lit) @constant.builtin

[(quoted_template_start) (quoted_template_end) (template_literal)] @string
[(heredoc_start) (heredoc_identifier)] @string.special
[
  (template_interpolation_start) (template_interpolation_end)
  (template_directive_start) (template_directive_end) (strip_marker)
] @punctuation.special

["if" "else" "endif"] @keyword.control.conditional
["for" "in" "endfor"] @keyword.control.repeat
["=" "=>" "?" "!" "+" "-" "*" "/" "%" "==" "!=" "<" "<=" ">" ">=" "&&" "||" (ellipsis)] @operator
["(" ")" "[" "]" "{" "}"] @punctuation.bracket
["," "." ":" ".*" "[*]"] @punctuation.delimiter

(block (identifier) @type.builtin)
(config_file (body (block . (identifier) @keyword)))
(function_call (identifier) @function)
(attribute (identifier) @variable.other.member)
(get_attr (identifier) @variable.other.member)
(object_elem key: (expression (variable_expr (identifier) @variable.other.member)))

(expression
  . (variable_expr (identifier) @variable.builtin)
  . (get_attr)
  (#any-of? @variable.builtin "var" "local" "module" "data" "each" "count" "path" "self" "terraform"))

; An object's identity. A key may be bare or quoted, so it is matched by its text.
(object_elem
  key: (expression) @_key
  val: (expression (literal_value (string_lit (template_literal) @namespace)))
  (#any-of? @_key "apiVersion" "\"apiVersion\""))

(object
  (object_elem key: (expression) @_version)
  (object_elem
    key: (expression) @_key
    val: (expression (literal_value (string_lit (template_literal) @type))))
  (#any-of? @_version "apiVersion" "\"apiVersion\"")
  (#any-of? @_key "kind" "\"kind\""))

(object_elem
  key: (expression) @_metadata
  val: (expression (collection_value (object (object_elem
    key: (expression) @_key
    val: (expression (literal_value (string_lit (template_literal) @label)))))))
  (#any-of? @_metadata "metadata" "\"metadata\"")
  (#any-of? @_key "name" "\"name\""))

(block
  (identifier) @_metadata
  (body (attribute
    (identifier) @_key
    (expression (literal_value (string_lit (template_literal) @label)))))
  (#eq? @_metadata "metadata")
  (#eq? @_key "name"))
