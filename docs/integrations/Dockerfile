# docker build --build-context wheelguard=PATH_OR_GIT_URL [--build-arg BASE=COMMIT] .

# The gate needs the final image's Python and platform, since it chooses the wheels. This image has git.
FROM python:3.12 AS gate
COPY --from=wheelguard . /opt/wheelguard
RUN python -I -m venv /opt/gate \
 && /opt/gate/bin/python -I -m pip install --quiet --no-compile --require-hashes --only-binary :all: \
      --no-deps -r /opt/wheelguard/requirements/runtime.txt \
 && site=$(/opt/gate/bin/python -I -c 'import sysconfig; print(sysconfig.get_path("purelib"))') \
 && echo /opt/wheelguard > "$site/wheelguard.pth"

# With BASE, the context must hold .git. The build stops on any verdict but pass.
ARG LOCK=requirements.txt
ARG BASE=
WORKDIR /opt/context
RUN --mount=type=bind,target=/opt/context --mount=type=cache,target=/opt/cache \
    /opt/gate/bin/python -I -m wheelguard fetch -r "$LOCK" --dest /opt/wheels --cache-dir /opt/cache \
      ${BASE:+--since "$BASE" --policy-ref "$BASE"}

# The final image gets the verified wheels, and neither wheelguard nor an index.
# If the policy allows sdists, build those in a stage of your own.
FROM python:3.12-slim
RUN --mount=type=bind,from=gate,source=/opt/wheels,target=/opt/wheels \
    python -I -m pip install --no-cache-dir --no-index --no-deps /opt/wheels/*.whl
