# Copy into .gitlab-ci.yml, and set the first four variables. These are optional, and best set for the whole group:
#   WHEELGUARD_BASE_POLICY       the path of the organisation's floor. A variable of type File gives one
#   WHEELGUARD_SHARED_APPROVALS  the path of a file or a folder of more approvals
#   WHEELGUARD_ADVISORIES        with true, match against OSV's records, or those at WHEELGUARD_ADVISORIES_URL
#   WHEELGUARD_REPORT_ONLY       with true, a verdict of fail or incomplete does not fail the job
wheelguard:
  stage: test
  # The newest Python reads the newest syntax. Name the project's own in WHEELGUARD_ARGS, beside any
  # --repository NAME=PLACE.
  image: python:3.15
  variables:
    WHEELGUARD_REPOSITORY: https://git.example.invalid/tools/wheelguard.git
    WHEELGUARD_COMMIT: FULL_COMMIT_ID
    WHEELGUARD_LOCK: requirements.txt
    WHEELGUARD_ARGS: --python-version 3.12
    WHEELGUARD_CACHE_DIR: $CI_PROJECT_DIR/.cache/wheelguard
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  cache:
    key: wheelguard
    paths: [.cache/wheelguard]
    when: always
  before_script:
    # Python runs with -I, so a module in the checkout cannot stand in for pip or wheelguard.
    - |
      tool=$(mktemp -d)
      git init --quiet "$tool/source"
      git -C "$tool/source" fetch --quiet --depth=1 "$WHEELGUARD_REPOSITORY" "$WHEELGUARD_COMMIT"
      git -C "$tool/source" checkout --quiet FETCH_HEAD
      python -I -m venv "$tool/venv"
      python=$tool/venv/bin/python
      "$python" -I -m pip install --quiet --no-compile --require-hashes --only-binary :all: --no-deps \
        -r "$tool/source/requirements/runtime.txt"
      site=$("$python" -I -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
      echo "$tool/source" > "$site/wheelguard.pth"
  script:
    - |
      since=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-${CI_MERGE_REQUEST_DIFF_BASE_SHA:-$CI_COMMIT_BEFORE_SHA}}
      case "$since" in *[!0]*) ;; *) since="" ;; esac
      trusted=$since
      if [ -n "$since" ]; then
        git cat-file -e "$since^{commit}" 2> /dev/null || git fetch --quiet --depth=1 origin "$since"
      fi
      if [ -n "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME" ]; then
        # A fork's own copy of the target branch is not to be trusted, so ask the target project.
        remote=origin
        [ "$CI_MERGE_REQUEST_PROJECT_ID" = "$CI_PROJECT_ID" ] || remote=$CI_MERGE_REQUEST_PROJECT_URL.git
        git fetch --quiet --depth=1 "$remote" "refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
        trusted=$(git rev-parse FETCH_HEAD)
      fi
    - |
      lenient=""
      [ "$WHEELGUARD_REPORT_ONLY" != true ] || lenient=--report-only
      if [ "$WHEELGUARD_ADVISORIES" = true ]; then
        "$python" -I -m wheelguard advisories refresh || [ -n "$lenient" ] || exit 3
      fi
      # shellcheck disable=SC2086
      "$python" -I -m wheelguard verify -r "$WHEELGUARD_LOCK" $WHEELGUARD_ARGS $lenient \
        ${WHEELGUARD_SHARED_APPROVALS:+--shared-approvals "$WHEELGUARD_SHARED_APPROVALS"} \
        ${since:+--since "$since" --policy-ref "$trusted"} \
        --output junit=wheelguard.xml --output html=wheelguard.html
  artifacts:
    when: always
    expose_as: wheelguard review
    paths: [wheelguard.html]
    reports:
      junit: wheelguard.xml
