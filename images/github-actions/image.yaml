# Save as .github/workflows/image.yaml. It needs no GPU, and fails if the image would not run on the fleet.
name: image
on: [push, pull_request]

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Build
        run: |
          docker build -t cudagate .
          docker build -t trainer images/pytorch
      - name: Judge the image against the fleet
        run: |
          docker run --rm --entrypoint cudagate trainer image --format junit \
            --target driver=535.183.01,gpu=A100 --target driver=580.65.06,gpu=H100 > cudagate.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: cudagate
          path: cudagate.xml
