# Save as .github/workflows/wheelguard.yml. Replace OWNER and COMMIT with where you keep wheelguard.
name: wheelguard

on:
  pull_request:
  merge_group:

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # For wheelguard alone: the PATH and the target stay as they are.
      - uses: actions/setup-python@v5
        with:
          python-version: "3.15"
          update-environment: false
      - uses: OWNER/wheelguard@COMMIT
        with:
          lock: uv.lock
          args: --all-groups --all-extras
