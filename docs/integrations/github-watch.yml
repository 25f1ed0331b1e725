# Save as .github/workflows/wheelguard-watch.yml. Replace OWNER and COMMIT with where you keep wheelguard.
name: wheelguard watch

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Two runs at once would report the same news.
concurrency: wheelguard-watch

jobs:
  watch:
    runs-on: ubuntu-latest
    env:
      # Names and locks to watch, the project's own Python, and any --repository NAME=PLACE.
      # For a mirror of the advisories, also set WHEELGUARD_ADVISORIES_URL.
      WHEELGUARD_ARGS: -r uv.lock --all-groups --python-version 3.12
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: OWNER/wheelguard
          ref: COMMIT
          path: .wheelguard-source
      # The newest Python reads the newest syntax.
      - uses: actions/setup-python@v5
        with:
          python-version: "3.15"
      - id: install
        name: Install wheelguard from its hash-pinned lock
        run: |
          python -I -m venv "$RUNNER_TEMP/venv"
          python=$RUNNER_TEMP/venv/bin/python
          "$python" -I -m pip install --quiet --no-compile --require-hashes --only-binary :all: --no-deps \
            -r .wheelguard-source/requirements/runtime.txt
          site=$("$python" -I -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
          echo "$PWD/.wheelguard-source" > "$site/wheelguard.pth"
      - uses: actions/cache/restore@v4
        with:
          path: ${{ runner.temp }}/state
          key: wheelguard-watch-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: wheelguard-watch-
      - id: watch
        name: Judge what is new
        run: |
          wheelguard() { "$RUNNER_TEMP/venv/bin/python" -I -m wheelguard "$@"; }
          digest=$RUNNER_TEMP/digest
          mkdir -p "$digest"
          read -r -a more <<< "${WHEELGUARD_ARGS//[$'\r\n']/ }"
          # If the advisories cannot be had, the releases are still judged, and the job fails.
          stale=0 status=0
          wheelguard advisories refresh || stale=3
          wheelguard watch "${more[@]}" --state "$RUNNER_TEMP/state/watch.json" \
            --output "markdown=$digest/digest.md" --output "html=$digest/digest.html" \
            --output "json=$digest/digest.json" || status=$?
          [ ! -f "$digest/digest.md" ] || cat "$digest/digest.md" >> "$GITHUB_STEP_SUMMARY"
          exit "$((status ? status : stale))"
      - id: publish
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: wheelguard-digest-${{ github.run_attempt }}
          path: ${{ runner.temp }}/digest
          if-no-files-found: error
      # Only now, so that a digest that was not published is made again.
      - if: ${{ !cancelled() && steps.publish.outcome == 'success' }}
        uses: actions/cache/save@v4
        with:
          path: ${{ runner.temp }}/state
          key: wheelguard-watch-${{ github.run_id }}-${{ github.run_attempt }}
