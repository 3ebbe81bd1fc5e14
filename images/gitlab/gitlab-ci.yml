# Add this job to .gitlab-ci.yml. It needs no GPU, no container engine and no root, only cudagate on the PATH.
# An earlier job saves the image as trainer.tar, and nodes.json is the output of `kubectl get nodes -o json`.
judge-image:
  stage: test
  script:
    - cudagate image --archive trainer.tar --targets nodes.json --format junit >cudagate.xml
  artifacts:
    when: always
    reports:
      junit: cudagate.xml
