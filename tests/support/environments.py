"""Python environments with real frameworks: what pip is asked for. support.packages installs them."""

ENVIRONMENTS = {
    "torch-1.13": "torch==1.13.1 numpy<2",
    "torch-2.2": "torch==2.2.2 numpy<2",
    "torch-2.6": "torch==2.6.0 numpy xformers==0.0.29.post3 bitsandbytes torchvision==0.21.0 torchaudio==2.6.0",
    "torch-2.16": "torch==2.16.0 numpy",
    "jax": "jax[cuda12]==0.10.2",
    "tensorflow": "tensorflow[and-cuda]==2.22.0",
    "onnxruntime": "onnxruntime-gpu[cuda,cudnn]==1.32.0",
    "ctranslate2": "ctranslate2==4.9.4",
    "cupy": "cupy-cuda12x[ctk]==14.3.0",
    "faiss": "faiss-gpu-cu12==1.14.1.post1",
    "tensorrt-lean": "tensorrt-lean-cu12==10.16.0.72",
    "numba-0.60": "numba==0.60.0",
    "numba-cuda": "numba-cuda[cu12]==0.30.4",
    "paddle": "paddlepaddle-gpu==2.6.2 setuptools",
}
