;; extends

; An object's identity. A key may be bare or quoted, so it is matched by its text.
(object_elem
  key: (expression) @_key
  val: (expression (literal_value (string_lit (template_literal) @module)))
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
