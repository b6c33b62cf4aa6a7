;; extends

((block (identifier) @_kind (body) @resource.inner) @resource.outer
  (#eq? @_kind "resource"))

((object (object_elem key: (expression) @_key)) @manifest.outer
  (#any-of? @_key "apiVersion" "\"apiVersion\""))
