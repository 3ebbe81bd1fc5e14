# Save as .github/workflows/image.yaml. It needs no GPU, and fails if the image would not run on the fleet.
# nodes.json is the output of `kubectl get nodes -o json`.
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
          docker cp "$(docker create cudagate)":/cudagate ./cudagate
          docker save -o trainer.tar trainer
      - name: Judge the image against the fleet
        run: |
          ./cudagate image --archive trainer.tar --targets nodes.json --format markdown >>"$GITHUB_STEP_SUMMARY"
