# On one of NVIDIA's base images. Their entrypoint may switch on a forward-compatible driver, so cudagate
# comes after it, and sees what the job will see.
ARG BASE_IMAGE=nvidia/cuda:12.4.1-cudnn-runtime-ubuntu22.04
ARG CUDAGATE_IMAGE=cudagate

FROM ${CUDAGATE_IMAGE} AS gate

FROM ${BASE_IMAGE}
COPY --from=gate /cudagate /usr/local/bin/
COPY cudagate.yaml /etc/
RUN cudagate image

ENTRYPOINT ["/opt/nvidia/nvidia_entrypoint.sh", "cudagate", "--"]
CMD ["echo", "put the job here"]
