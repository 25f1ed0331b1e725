# Copy into .gitlab-ci.yml, set the first three variables, and add a daily pipeline schedule for the default branch.
wheelguard-watch:
  stage: test
  # The newest Python reads the newest syntax.
  image: python:3.15
  variables:
    WHEELGUARD_REPOSITORY: https://git.example.invalid/tools/wheelguard.git
    WHEELGUARD_COMMIT: FULL_COMMIT_ID
    # Names and locks to watch, the project's own Python, and any --repository NAME=PLACE.
    # For a mirror of the advisories, also set WHEELGUARD_ADVISORIES_URL.
    WHEELGUARD_ARGS: -r requirements.txt --python-version 3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  # Two runs at once would report the same news.
  resource_group: wheelguard-watch
  # With several runners, this needs a cache that they share.
  cache:
    key: wheelguard-watch
    paths: [.cache/wheelguard-watch.json]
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
    # If the advisories cannot be had, the releases are still judged, and the job fails.
    - |
      stale=0 status=0
      "$python" -I -m wheelguard advisories refresh || stale=3
      # shellcheck disable=SC2086
      "$python" -I -m wheelguard watch $WHEELGUARD_ARGS --state .cache/wheelguard-watch.json \
        --output junit=wheelguard.xml --output html=wheelguard.html || status=$?
      exit "$((status ? status : stale))"
  artifacts:
    when: always
    paths: [wheelguard.html]
    reports:
      junit: wheelguard.xml
