- id: wheelguard
  name: wheelguard
  description: Verify the wheels that a changed lock brings in.
  language: python
  entry: python -I -m wheelguard.cli.pre_commit
  files: (^|/)(requirements[^/]*\.(txt|lock)|requirements/[^/]+\.txt|pylock(\.[^./]+)?\.toml|(uv|poetry|pdm|Pipfile)\.lock)$
  require_serial: true
