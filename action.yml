name: kubetf
description: Checks Kubernetes objects written in Terraform against their schemas, the state and the live cluster

inputs:
  paths:
    description: Folders or files to check, one a line
    default: .
  environment:
    description: An environment of kubetf.toml
  all-envs:
    description: Set to true to check every environment, in place of one
    default: "false"
  base:
    description: A Git revision; only what is new since then is reported, with what the change does to the objects
  baseline:
    description: A file of findings to leave out
  fail-on:
    description: The least severity that fails the step (error, warning, info or never)
    default: warning
  format:
    description: The form of the report (github, text, json, sarif, junit or markdown)
    default: github
  output:
    description: A file for the report, in place of the log
  flags:
    description: Other flags of `kubetf check`, split at white space

runs:
  using: composite
  steps:
    # Inputs go through the environment, since an expression in `run` would be pasted into the script.
    - shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_ENVIRONMENT: ${{ inputs.environment }}
        INPUT_ALL_ENVS: ${{ inputs.all-envs }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_FORMAT: ${{ inputs.format }}
        INPUT_OUTPUT: ${{ inputs.output }}
        INPUT_FLAGS: ${{ inputs.flags }}
      run: bash "$GITHUB_ACTION_PATH/scripts/github-action"

branding:
  icon: check-circle
  color: blue
