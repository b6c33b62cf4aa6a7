((comment) @injection.content
  (#set! injection.language "comment"))

; Helix cannot widen a capture to the first line's indentation, so only a flush-left heredoc parses as YAML.
(attribute
  (identifier) @_name
  (expression (template_expr (heredoc_template (heredoc_start) @_start (template_literal) @injection.content)))
  (#eq? @_name "yaml_body")
  (#eq? @_start "<<")
  (#set! injection.language "yaml")
  (#set! injection.combined))
