;; extends

; The directive is in editors/neovim/lua/kubetf/queries.lua.
(attribute
  (identifier) @_name
  (expression (template_expr (heredoc_template (heredoc_start) . (heredoc_identifier) @_marker) @injection.content))
  (#eq? @_name "yaml_body")
  (#not-any-of? @_marker "YAML" "YML")
  (#kubetf-heredoc-lines! @injection.content)
  (#set! injection.language "yaml")
  (#set! injection.include-children))

((heredoc_template (heredoc_start) . (heredoc_identifier) @_marker) @injection.content
  (#any-of? @_marker "YAML" "YML")
  (#kubetf-heredoc-lines! @injection.content)
  (#set! injection.language "yaml")
  (#set! injection.include-children))
