# Builds an image that holds only /cudagate, to copy from:
#   docker build -t cudagate .
ARG BUILD_IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc make libc6-dev libyaml-dev libjansson-dev \
        libarchive-dev libzstd-dev zlib1g-dev \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /src
COPY Makefile ./
COPY scripts/check-glibc scripts/
COPY checks checks
COPY entrypoint entrypoint
RUN make -j"$(nproc)"

FROM scratch
COPY LICENSE NOTICE /licenses/
COPY --from=build /src/build/cudagate /cudagate
ENTRYPOINT ["/cudagate"]
CMD ["--help"]
