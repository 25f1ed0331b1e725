# docker build --build-context wheelguard=PATH_OR_GIT_URL [--build-arg BASE=COMMIT] .

# The newest Python reads the newest syntax, and this image has git. The gate chooses the wheels, so it
# needs the final image's operating system, and that image's Python as TARGET.
FROM python:3.15-trixie AS gate
COPY --from=wheelguard . /opt/wheelguard
RUN python -I -m venv /opt/gate \
 && /opt/gate/bin/python -I -m pip install --quiet --no-compile --require-hashes --only-binary :all: \
      --no-deps -r /opt/wheelguard/requirements/runtime.txt \
 && site=$(/opt/gate/bin/python -I -c 'import sysconfig; print(sysconfig.get_path("purelib"))') \
 && echo /opt/wheelguard > "$site/wheelguard.pth"

# With BASE, the context must hold .git. The build stops on any verdict but pass.
ARG TARGET=3.12
ARG LOCK=requirements.txt
ARG BASE=
WORKDIR /opt/context
RUN --mount=type=bind,target=/opt/context --mount=type=cache,target=/opt/cache \
    /opt/gate/bin/python -I -m wheelguard fetch -r "$LOCK" --dest /opt/wheels --cache-dir /opt/cache \
      --python-version "$TARGET" ${BASE:+--since "$BASE" --policy-ref "$BASE"}

# The final image gets the verified wheels, and neither wheelguard nor an index.
# If the policy allows sdists, build those in a stage of your own.
FROM python:3.12-slim-trixie
RUN --mount=type=bind,from=gate,source=/opt/wheels,target=/opt/wheels \
    python -I -m pip install --no-cache-dir --no-index --no-deps /opt/wheels/*.whl
