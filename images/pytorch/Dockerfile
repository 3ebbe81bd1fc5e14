# PyTorch from pip, gated at build time and at start-up.
#   docker build -t cudagate .  &&  docker build -t trainer images/pytorch
ARG BASE_IMAGE=debian:bookworm-slim
ARG CUDAGATE_IMAGE=cudagate

FROM ${CUDAGATE_IMAGE} AS gate

FROM ${BASE_IMAGE}
# torch.compile needs gcc and Python's headers at run time.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates gcc python3-dev python3-venv \
    && rm -rf /var/lib/apt/lists/*
RUN python3 -m venv /opt/venv && /opt/venv/bin/pip install --no-cache-dir --no-compile torch==2.6.0 numpy
ENV PATH=/opt/venv/bin:$PATH

COPY --from=gate /cudagate /usr/local/bin/
COPY cudagate.yaml /etc/
RUN cudagate image

WORKDIR /app
COPY train.py ./
ENTRYPOINT ["cudagate", "--"]
CMD ["python", "train.py"]
