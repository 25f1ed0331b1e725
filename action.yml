name: wheelguard
description: Verify the wheels of a Python lock, and what a change to the lock brings in.
branding:
  icon: shield
  color: blue

inputs:
  lock:
    description: The lock file. Give several on separate lines.
    required: true
  base:
    description: >-
      The commit or branch whose lock is the baseline. `auto` takes it from the event.
      `none` verifies the lock by itself.
    default: auto
  policy-ref:
    description: >-
      The commit or branch that the policy and the approvals are read from. `auto` is the branch that the change
      is aimed at. `none` reads them from the checkout, so that a change can approve itself.
    default: auto
  base-policy:
    description: An organisation's floor, which the repository's policy, waivers and approvals cannot lower.
    default: ""
  shared-approvals:
    description: More approvals, read only. Give each file or folder on a line of its own.
    default: ""
  advisories:
    description: >-
      With `true`, fetch OSV's records and match the lock against them. A URL, a zip or a folder is taken in place
      of OSV. If they cannot be had, the step fails.
    default: "false"
  repository:
    description: Compare packages with their git repositories. Give each NAME=PLACE on a line of its own.
    default: ""
  report-only:
    description: With `true`, a verdict of fail or incomplete is reported and does not fail the step.
    default: "false"
  args:
    description: More options for `wheelguard verify`, separated by white space.
    default: ""
  python:
    description: >-
      The project's interpreter, which is the default target. wheelguard itself runs on the newest Python
      in the runner's tool cache or on the PATH.
    default: python3
  working-directory:
    description: The folder that holds the policy, and that the lock's path starts from.
    default: .

outputs:
  verdict:
    description: pass, fail or incomplete. Empty when the command line, the policy or the lock is wrong.
    value: ${{ steps.verify.outputs.verdict }}
  reports:
    description: The folder that holds report.json, report.md, report.sarif and report.xml.
    value: ${{ steps.verify.outputs.reports }}

# Every value reaches a script through `env`, never by substitution, so a branch name cannot become code.
# Python runs with -I, so a module in the checkout cannot stand in for pip or wheelguard.
runs:
  using: composite
  steps:
    - id: install
      name: Install wheelguard from its hash-pinned lock
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        if ! target=$("$PYTHON" -I -c 'import sys; print(sys.executable, end="")'); then
          echo "::error::The input 'python' names no interpreter that runs."
          exit 2
        fi
        install_with() {
          "$1" -I -c "import sys; sys.exit(sys.version_info[:2] != (3, $2))" 2> /dev/null || return
          venv=$(mktemp -d "$RUNNER_TEMP/wheelguard-venv.XXXXXX")
          "$1" -I -m venv "$venv" || return
          installed="$venv/bin/python"
          [ -e "$installed" ] || installed="$venv/Scripts/python.exe"
          "$installed" -I -m pip install --quiet --disable-pip-version-check --no-compile \
            --require-hashes --only-binary :all: --no-deps -r "$GITHUB_ACTION_PATH/requirements/runtime.txt"
        }
        # Only a new Python can read new syntax. One that the lock has no wheels for gives way to the next.
        install_with_newest() {
          for minor in {25..11}; do
            cached=("${RUNNER_TOOL_CACHE:-$RUNNER_TEMP}/Python/3.$minor".*/*/{bin/python,python.exe})
            for each in "${cached[@]}" "python3.$minor" "$target"; do
              install_with "$each" "$minor" && return
            done
          done
          return 1
        }
        if ! install_with_newest; then
          echo "::error::wheelguard needs Python 3.11 or later, and could be installed on none. Use actions/setup-python."
          exit 2
        fi
        # Running it from the source needs no build backend, which no hash would pin.
        site=$("$installed" -I -c 'import sysconfig; print(sysconfig.get_path("purelib"), end="")')
        printf '%s\n' "$GITHUB_ACTION_PATH" > "$site/wheelguard.pth"
        printf 'python=%s\ntarget=%s\n' "$installed" "$target" >> "$GITHUB_OUTPUT"

    - id: base
      name: Find the base commit
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BASE: ${{ inputs.base }}
        POLICY_REF: ${{ inputs.policy-ref }}
        EVENT_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        EVENT_BRANCH: ${{ github.base_ref || github.event.merge_group.base_ref }}
        BEFORE: ${{ github.event.before }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
      run: |
        # A bare repository that is committed into the checkout must not answer for it.
        git() { command git -c safe.bareRepository=explicit "$@"; }
        known() { git rev-parse --verify --quiet --end-of-options "$1^{commit}"; }
        fetched() {
          local options=(--quiet --no-tags)
          [ "$(git rev-parse --is-shallow-repository)" = false ] || options+=(--depth=1)
          git fetch "${options[@]}" -- origin "$1" && known FETCH_HEAD
        }
        commit() {
          case "$1" in
            "" | none) return ;;
            refs/heads/*) fetched "$1" || known "refs/remotes/origin/${1#refs/heads/}" ;;
            *) known "$1" || fetched "$1" ;;
          esac && return
          echo "::error::Cannot fetch the base commit. Check out with fetch-depth: 0." >&2
          return 2
        }

        if [ -n "$EVENT_BASE" ]; then
          # The branch as it is now, so that a rerun sees approvals that were merged meanwhile.
          since=$EVENT_BASE trusted=refs/heads/${EVENT_BRANCH#refs/heads/}
        elif [ -n "$DEFAULT_BRANCH" ] && [ "$GITHUB_REF" != "refs/heads/$DEFAULT_BRANCH" ]; then
          # An earlier push to this branch is no more trusted than this one.
          since=refs/heads/$DEFAULT_BRANCH trusted=refs/heads/$DEFAULT_BRANCH
        elif [ -n "${BEFORE//0/}" ]; then
          since=$BEFORE trusted=$BEFORE
        else
          since="" trusted=""
        fi
        [ "${BASE:-auto}" = auto ] || since=$BASE
        [ "${POLICY_REF:-auto}" = auto ] || trusted=$POLICY_REF
        trusted=$(commit "${trusted:-$since}")
        since=$(commit "$since")
        printf 'since=%s\npolicy-ref=%s\n' "$since" "$trusted" >> "$GITHUB_OUTPUT"

    - id: advisories
      name: Refresh the advisories
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        ADVISORIES: ${{ inputs.advisories }}
        REPORT_ONLY: ${{ inputs.report-only }}
      run: |
        case "$ADVISORIES" in
          false | "") exit 0 ;;
          true) ;;
          *) export WHEELGUARD_ADVISORIES_URL=$ADVISORIES ;;
        esac
        "$PYTHON" -I -m wheelguard advisories refresh || [ "$REPORT_ONLY" = true ] || exit 3

    - id: verify
      name: Verify the lock
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        WHEELGUARD_DEFAULT_PYTHON: ${{ steps.install.outputs.target }}
        SINCE: ${{ steps.base.outputs.since }}
        POLICY_REF: ${{ steps.base.outputs.policy-ref }}
        LOCKS: ${{ inputs.lock }}
        BASE_POLICY: ${{ inputs.base-policy }}
        SHARED_APPROVALS: ${{ inputs.shared-approvals }}
        REPOSITORIES: ${{ inputs.repository }}
        REPORT_ONLY: ${{ inputs.report-only }}
        ARGS: ${{ inputs.args }}
      run: |
        reports=$(mktemp -d "$RUNNER_TEMP/wheelguard-reports.XXXXXX")
        options=()
        for_each_line() {
          while read -r line; do
            [ -z "$line" ] || options+=("$1" "$line")
          done <<< "${2//$'\r'/}"
        }
        for_each_line -r "$LOCKS"
        for_each_line --shared-approvals "$SHARED_APPROVALS"
        for_each_line --repository "$REPOSITORIES"
        [ -z "$SINCE" ] || options+=(--since "$SINCE")
        [ -z "$POLICY_REF" ] || options+=(--policy-ref "$POLICY_REF")
        [ -z "$BASE_POLICY" ] || options+=(--base-policy "$BASE_POLICY")
        case "$REPORT_ONLY" in
          true) options+=(--report-only) ;;
          false | "") ;;
          *) echo "::error::The input 'report-only' is neither true nor false." && exit 2 ;;
        esac
        read -r -a more <<< "${ARGS//[$'\r\n']/ }"

        status=0
        "$PYTHON" -I -m wheelguard verify "${options[@]}" "${more[@]}" \
          --output "json=$reports/report.json" --output "markdown=$reports/report.md" \
          --output "sarif=$reports/report.sarif" --output "junit=$reports/report.xml" || status=$?

        if [ -f "$reports/report.md" ]; then
          cat "$reports/report.md" >> "$GITHUB_STEP_SUMMARY"
          verdicts=(pass fail "" incomplete)
          verdict=${verdicts[status]}
          # With --report-only, exit 0 is no pass.
          if [ "$status" = 0 ]; then
            verdict=$("$PYTHON" -I -c 'import json, sys; print(json.load(sys.stdin)["verdict"], end="")' \
              < "$reports/report.json")
          fi
          printf 'verdict=%s\nreports=%s\n' "$verdict" "$reports" >> "$GITHUB_OUTPUT"
        fi
        exit "$status"
