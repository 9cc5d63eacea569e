FROM python:3.13-slim AS build
RUN python -m venv /opt/basketstream
COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN /opt/basketstream/bin/pip install --no-cache-dir '/source[aws,protobuf,serve]'

# Numba reuses kernels only on the kind of processor that they were compiled for, so name a portable one.
# Plain x86-64 lacks the instruction that counts bits, which the miner leans on.
FROM python:3.13-slim AS base-amd64
ENV NUMBA_CPU_NAME=x86-64-v2
FROM python:3.13-slim AS base-arm64
ENV NUMBA_CPU_NAME=generic

FROM base-$TARGETARCH
COPY --from=build /opt/basketstream /opt/basketstream
# Unless the features are given as none, Numba adds those of the machine that builds.
ENV PATH=/opt/basketstream/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/basketstream \
    NUMBA_CPU_FEATURES=""
RUN useradd --uid 10001 --gid 0 --create-home basketstream \
    && install -d -o basketstream -g 0 -m 775 "$NUMBA_CACHE_DIR"
USER 10001
WORKDIR /home/basketstream
# Group 0 may write there, for platforms that run an image under a user id of their own choosing.
RUN umask 002 && python -m basketstream.cli.precompile
ENTRYPOINT ["basketstream"]
CMD ["--help"]
