# One image for every command. Build it from the project's root:
#   docker build --file deploy/Dockerfile --tag berth .

# Any image with `python` 3.11 or newer, and its `pip`.
ARG BASE_IMAGE=python:3.11.16-slim-bookworm

FROM ${BASE_IMAGE} AS build
WORKDIR /source
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1

# The dependencies have a layer of their own, which outlives a change to the code.
# requirements.txt also pins the test tools, so here it only chooses versions.
COPY pyproject.toml requirements.txt ./
RUN python -m venv --without-pip /opt/berth \
 && python -c 'import sys, tomllib; print(*tomllib.load(sys.stdin.buffer)["project"]["dependencies"], sep="\n")' \
        <pyproject.toml >dependencies.txt \
 && pip --python /opt/berth/bin/python install --requirement dependencies.txt --constraint requirements.txt

COPY README.md ./
COPY services services
COPY examples /opt/berth/share/examples
COPY deploy/ready.py deploy/sample.yaml /opt/berth/share/deploy/
RUN pip --python /opt/berth/bin/python install --no-deps . \
 && chmod -R a+rX /opt/berth/share

FROM ${BASE_IMAGE}
COPY --from=build /opt/berth /opt/berth
ENV PATH=/opt/berth/bin:$PATH
WORKDIR /opt/berth/share

# Python's images leave out the standard library's bytecode, and the user below cannot write it.
# This compiles the part that berth imports, and fails the build if a dependency is missing.
RUN berth --help >/dev/null

# A number, so that Kubernetes can check `runAsNonRoot`.
USER 65532:65532
ENTRYPOINT ["berth"]
CMD ["--help"]
