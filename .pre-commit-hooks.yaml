# No file names are passed: a change to one file can break any root module that reads it.
- id: kubetf
  name: kubetf
  description: Checks the Kubernetes objects in Terraform, offline. pre-commit builds kubetf.
  entry: kubetf check --offline
  language: rust
  files: &files \.(tf|tofu|tfvars|hcl|json|ya?ml|tftpl|tmpl|tpl)$|(^|/)kubetf\.toml$
  pass_filenames: false

- id: kubetf-system
  name: kubetf
  description: The same, with the kubetf on PATH.
  entry: kubetf check --offline
  language: system
  files: *files
  pass_filenames: false
