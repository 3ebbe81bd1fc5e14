/* Every finding: its constant, id, exit code and usual severity; its cause; what a user would see without
 * cudagate; and the remedy. `cudagate explain` and docs/findings.md are made from these rows.
 * An id is never renamed or reused. */
#pragma once

// clang-format off
#define FINDINGS(X) \
    X(USAGE_INVALID, "usage-invalid", 80, ERROR, \
      "An option or a CUDAGATE_* variable is unknown, or its value is not valid.", \
      "Nothing: this is cudagate's own input.", \
      "Correct it; `cudagate --help` lists the options.") \
    X(MANIFEST_INVALID, "manifest-invalid", 80, ERROR, \
      "The manifest or a --set value cannot be read, is not valid YAML, or has an unknown key or a bad value.", \
      "Nothing: this is cudagate's own input.", \
      "Correct the place that is shown; `cudagate init` prints a valid manifest.") \
    X(LIBRARY_MISSING, "library-missing", 81, ERROR, \
      "A library that the job needs is in none of the places where the loader looks, or only another major is.", \
      "`cannot open shared object file: No such file or directory`, or a silent fall back to the CPU.", \
      "Install the library, or put its directory on LD_LIBRARY_PATH.") \
    X(LIBRARY_INVALID, "library-invalid", 81, ERROR, \
      "The loader's search ends at a file with the right name that is not a library. It never tries a later copy.", \
      "`file too short`, `invalid ELF header`, `cannot read file data`.", \
      "Delete the file, or install it again.") \
    X(SYMBOL_VERSION_MISSING, "symbol-version-missing", 81, ERROR, \
      "A file was built against a newer glibc, libstdc++ or other library than the one that loads.", \
      "`version 'GLIBC_2.32' not found`, `version 'GLIBCXX_3.4.30' not found`.", \
      "Use a newer base image, or a build of the file made for this one.") \
    X(SYMBOL_UNDEFINED, "symbol-undefined", 81, ERROR, \
      "Nothing that loads defines a symbol that a file needs. It is a warning where the symbol is bound at its first call.", \
      "`undefined symbol: cudnnGetVersion`, `undefined symbol: __nvJitLinkComplete_12_4`.", \
      "Install the release of the library that the file was built against, or rebuild the file against this one.") \
    X(CUDNN_MIXED, "cudnn-mixed", 81, ERROR, \
      "The parts of cuDNN would load from two releases. They find each other by name, so a second install on the search path can supply some.", \
      "`Could not load library libcudnn_cnn_train.so.8`, `unable to find an engine`, CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH.", \
      "Keep one cuDNN: remove the other from the search path, or install the whole release again.") \
    X(CUDNN_LOAD_ORDER, "cudnn-load-order", 81, WARNING, \
      "cuDNN loads in the usual order of calls, and fails or mixes releases in another.", \
      "`Could not load library libcudnn_cnn_train.so.8` in some jobs only.", \
      "Put the directory of this cuDNN first on LD_LIBRARY_PATH.") \
    X(CUDNN_NEEDS_LINK, "cudnn-needs-link", 81, ERROR, \
      "cuDNN 8.4 to 8.8 aborts if a library that it loads fails to open the unversioned libnvrtc.so or libcuda.so.", \
      "`Could not load library libcudnn_cnn_infer.so.8. Error: libnvrtc.so: cannot open shared object file`.", \
      "Add a link of that name to the versioned library, or move to cuDNN 8.9 or later.") \
    X(CUDNN_INCOMPLETE, "cudnn-incomplete", 81, ERROR, \
      "cuDNN itself reported that one of its parts, or a library that it opens, is missing or does not match.", \
      "CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED, CUDNN_STATUS_NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING.", \
      "Install the whole cuDNN release again, with the cuBLAS and NVRTC of its CUDA major.") \
    X(CUDNN_TOO_OLD, "cudnn-too-old", 81, ERROR, \
      "The cuDNN that loads is older than the one that the framework was built with.", \
      "`cuDNN version incompatibility`, `Loaded runtime CuDNN library: ... but source was compiled with: ...`.", \
      "Install the cuDNN that the framework asks for, and remove older copies from the search path.") \
    X(CUDA_MAJOR_MIXED, "cuda-major-mixed", 81, WARNING, \
      "A library was built for another CUDA major than the runtime. It often works, but has its own needs of the driver.", \
      "Nothing, or `CUDA driver version is insufficient` from that library alone.", \
      "Install the build for the runtime's CUDA major.") \
    X(CPU_ONLY_BUILD, "cpu-only-build", 81, ERROR, \
      "The framework was built without CUDA.", \
      "`Torch not compiled with CUDA enabled`, or a job that runs on the CPU.", \
      "Install the framework's CUDA build.") \
    X(WHEEL_OVERLAP, "wheel-overlap", 81, WARNING, \
      "Two installed packages own the same file, so the one that was installed last has overwritten the other's.", \
      "An undefined symbol, or a version other than the one that pip lists.", \
      "Uninstall both, then install the one that is wanted.") \
    X(WHEEL_FILES_MISSING, "wheel-files-missing", 81, WARNING, \
      "A package is listed as installed, and its libraries are gone. Uninstalling an overlapping package does this.", \
      "`cannot open shared object file`, while pip says that the requirement is satisfied.", \
      "Install the package again with --force-reinstall.") \
    X(WHEEL_PRELOAD_NEEDED, "wheel-preload-needed", 81, WARNING, \
      "ONNX Runtime finds NVIDIA's wheels only if the job loads them first.", \
      "`Failed to create CUDAExecutionProvider`, and a session that runs on the CPU.", \
      "Call onnxruntime.preload_dlls() or import torch before the first session.") \
    X(JIT_TOOL_MISSING, "jit-tool-missing", 81, WARNING, \
      "The framework compiles kernels while it runs, and a tool for that is absent. Only some jobs need it.", \
      "`libdevice not found`, `Couldn't invoke ptxas`, `Failed to find C compiler`.", \
      "Install the tool in the image.") \
    X(DRIVER_STUB, "driver-stub", 81, ERROR, \
      "libcuda.so.1 resolves to the toolkit's link-time stub, or to a file that is no library, instead of the host's driver.", \
      "`CUDA driver is a stub library` (error 34), `file too short`.", \
      "Remove the stubs directory from the search path, or delete its libcuda.so.1 link.") \
    X(VERSION_MISMATCH, "version-mismatch", 82, ERROR, \
      "The library that would load is not of the version that the manifest gives.", \
      "Nothing at first: the job runs on a stack that nobody tested.", \
      "Install the expected version, or correct the manifest.") \
    X(LIBRARY_ABSENT, "library-absent", 82, ERROR, \
      "The manifest names a library, or requires its test, and the job would not load it.", \
      "An error at the first call that needs it, or a slower path without it.", \
      "Install the library, name the package that uses it in `workload:`, or remove it from the manifest.") \
    X(WORKLOAD_ABSENT, "workload-absent", 82, ERROR, \
      "The manifest names a package, a file or an interpreter that is not there.", \
      "`ModuleNotFoundError`, `No such file or directory`.", \
      "Install it, or correct `workload:` or `python:` in the manifest.") \
    X(DRIVER_MISSING, "driver-missing", 90, ERROR, \
      "The host has a driver and the container has GPU device nodes, but libcuda.so.1 was not mounted.", \
      "`Found no NVIDIA driver on your system`, `CUDA driver version is insufficient` (error 35).", \
      "Docker: use --gpus all instead of --device. Kubernetes: set the pod's runtimeClassName to NVIDIA's runtime.") \
    X(DRIVER_OFF_PATH, "driver-off-path", 90, ERROR, \
      "The driver is mounted in a directory that the loader does not search, as on GKE.", \
      "`libcuda.so.1: cannot open shared object file`, `Found no NVIDIA driver on your system`.", \
      "Add the directory to LD_LIBRARY_PATH. Docker: ENV or -e. Kubernetes: the container's env.") \
    X(DRIVER_NO_COMPUTE, "driver-no-compute", 90, ERROR, \
      "NVML was mounted and libcuda was not: the container lacks the `compute` driver capability.", \
      "nvidia-smi works, and the framework finds no GPU.", \
      "Set NVIDIA_DRIVER_CAPABILITIES=compute,utility. Docker: ENV or -e. Kubernetes: the container's env.") \
    X(DRIVER_LIBRARY_MISSING, "driver-library-missing", 90, ERROR, \
      "The job links one of the driver's other libraries, such as NVML or the video codecs, and it was not mounted.", \
      "`libnvidia-ml.so.1: cannot open shared object file`, or the same for libnvcuvid.so.1 or libnvidia-encode.so.1.", \
      "Add to NVIDIA_DRIVER_CAPABILITIES `utility` for NVML, `video` for the codecs or `graphics` for OptiX. Docker: ENV or -e. Kubernetes: the container's env.") \
    X(KERNEL_MODULE_MISSING, "kernel-module-missing", 90, ERROR, \
      "No NVIDIA kernel module shows: the host has no GPU, or no driver, or the module did not load.", \
      "`No CUDA GPUs are available`, `nvidia-smi: command not found`.", \
      "Docker: run on a host where nvidia-smi works, with --gpus all. Kubernetes: request nvidia.com/gpu in resources.limits, so that the pod lands on a GPU node.") \
    X(GPU_NOT_GRANTED, "gpu-not-granted", 90, ERROR, \
      "The host has a driver, and no GPU was given to this container.", \
      "`No CUDA GPUs are available`, `no CUDA-capable device is detected`.", \
      "Docker: add --gpus all. Kubernetes: request nvidia.com/gpu in this container's resources.limits, also in an init container.") \
    X(GPU_PERMISSION_DENIED, "gpu-permission-denied", 90, ERROR, \
      "The GPU's device nodes exist, and this user or the device cgroup may not open them.", \
      "`Failed to initialize NVML: Insufficient Permissions`, `no CUDA-capable device is detected`.", \
      "Docker: --group-add with the nodes' group, often video. Kubernetes: add that group to securityContext.supplementalGroups.") \
    X(UVM_MISSING, "uvm-missing", 90, ERROR, \
      "/dev/nvidia-uvm is absent: the nvidia_uvm module was not loaded when the container started.", \
      "`CUDA unknown error` (999), while nvidia-smi works.", \
      "On the host run `nvidia-modprobe -u -c=0`. Docker: start the container again. Kubernetes: restart the device plugin, then the pod.") \
    X(GPUS_HIDDEN, "gpus-hidden", 90, ERROR, \
      "CUDA_VISIBLE_DEVICES is empty, has a duplicate, or starts with a GPU that this container does not have.", \
      "`No CUDA GPUs are available`, while nvidia-smi lists them.", \
      "Unset it: a container's GPUs count from 0. Docker: choose GPUs with --gpus. Kubernetes: remove it from the container's env.") \
    X(MIG_NO_INSTANCE, "mig-no-instance", 90, ERROR, \
      "The GPU is in MIG mode, and this container has no instance of it.", \
      "`No CUDA GPUs are available`, while nvidia-smi lists the GPU.", \
      "Create an instance with `nvidia-smi mig -cgi PROFILE -C`, or turn MIG off. Docker: --gpus device=0:0. Kubernetes: request an nvidia.com/mig-* resource.") \
    X(GPU_NOT_FOUND, "gpu-not-found", 90, ERROR, \
      "The driver starts and sees no GPU, for none of the reasons that cudagate can tell apart.", \
      "`no CUDA-capable device is detected` (error 100).", \
      "Run nvidia-smi on the host, and look for NVRM lines in its kernel log. Docker: check --gpus. Kubernetes: check the device plugin on this node.") \
    X(DRIVER_TOO_OLD, "driver-too-old", 91, ERROR, \
      "The driver is below the floor of the CUDA major that the job uses, or lacks a call that it needs.", \
      "`CUDA driver version is insufficient for CUDA runtime version` (error 35).", \
      "Upgrade the host's driver, or build the image for an older CUDA.") \
    X(DRIVER_VERSION_MISMATCH, "driver-version-mismatch", 91, ERROR, \
      "The host's driver is not of the version that the manifest gives.", \
      "Nothing at first: the job runs on a driver that nobody tested.", \
      "Run on a host with that driver, or correct `driver:` in the manifest.") \
    X(DRIVER_OUT_OF_STEP, "driver-out-of-step", 91, ERROR, \
      "libcuda and the kernel module are of different releases: the host was upgraded without a reboot, or the image holds a driver of its own.", \
      "`system has unsupported display driver / cuda driver combination` (803), `Driver/library version mismatch`.", \
      "Remove any libcuda from the image. Otherwise reboot the host. Docker: then start the container again. Kubernetes: drain the node first.") \
    X(COMPAT_MISAPPLIED, "compat-misapplied", 91, ERROR, \
      "A cuda-compat libcuda loads instead of the host's, and does not support this host's driver or GPU.", \
      "Error 803, or `forward compatibility was attempted on non supported HW` (804).", \
      "Remove the compat directory from LD_LIBRARY_PATH and ld.so.conf, and let the container runtime decide.") \
    X(COMPAT_NEEDED, "compat-needed", 91, WARNING, \
      "The driver is too old, and the image runs only if the container runtime or NGC's entrypoint switches on its cuda-compat directory.", \
      "Error 35 on GKE, under Pyxis, and wherever else nothing switches it on.", \
      "Use NVIDIA Container Toolkit 1.17.5 or later, or upgrade the driver.") \
    X(DRIVER_REQUIREMENT_UNMET, "driver-requirement-unmet", 91, WARNING, \
      "This host does not meet an NVIDIA_REQUIRE_* variable of the image. NVIDIA's legacy hook would refuse the container; CDI would not.", \
      "`nvidia-container-cli: requirement error: unsatisfied condition: cuda>=12.4`.", \
      "Upgrade the driver, or set NVIDIA_DISABLE_REQUIRE=true.") \
    X(DRIVER_DROPPED_GPU, "driver-dropped-gpu", 91, WARNING, \
      "The target pairs a GPU with a driver branch that no longer drives it.", \
      "`No devices were found`.", \
      "Correct the target, or keep that host on the last branch for its GPU.") \
    X(NO_DEVICE_CODE, "no-device-code", 92, ERROR, \
      "A library has neither machine code nor PTX that runs on this GPU.", \
      "`no kernel image is available for execution on the device` (209), CUDNN_STATUS_ARCH_MISMATCH.", \
      "Install or build a release with code for this GPU, or schedule the job on another.") \
    X(PTX_TOO_NEW, "ptx-too-new", 92, ERROR, \
      "A library has only PTX for this GPU, from a newer toolkit than the driver can compile.", \
      "`the provided PTX was compiled with an unsupported toolchain` (222).", \
      "Upgrade the driver, or build with machine code for this GPU.") \
    X(PTX_ONLY, "ptx-only", 92, WARNING, \
      "A library has only PTX for this GPU, which the driver compiles at first use.", \
      "A start that takes minutes, in every new container.", \
      "Use a release built for this GPU, or keep CUDA_CACHE_PATH on a volume.") \
    X(DEVICE_CODE_PATCHY, "device-code-patchy", 92, WARNING, \
      "Less than half of a library's kernels have code for this GPU.", \
      "`no kernel image is available` from some operations only.", \
      "Install or build a release that lists this GPU.") \
    X(STACK_OLDER_THAN_GPU, "stack-older-than-gpu", 92, WARNING, \
      "The stack was built with a CUDA from before this GPU, and runs its predecessor's code.", \
      "`No algorithm worked!`, or slow kernels.", \
      "Move to a CUDA that supports this GPU natively.") \
    X(GPU_COUNT, "gpu-count", 93, ERROR, \
      "The number of GPUs is not what the manifest says, or is one where the NCCL test is required.", \
      "`invalid device ordinal`, or a rendezvous that never completes.", \
      "Docker: change --gpus. Kubernetes: change nvidia.com/gpu in resources.limits. Check CUDA_VISIBLE_DEVICES too.") \
    X(GPU_CAPABILITY, "gpu-capability", 93, ERROR, \
      "A GPU's compute capability is not what the manifest says.", \
      "`FlashAttention only supports Ampere GPUs or newer`, and the like.", \
      "Run on another GPU. Kubernetes: select nodes by nvidia.com/gpu.product.") \
    X(GPU_MEMORY, "gpu-memory", 93, ERROR, \
      "A GPU has less memory than the manifest asks for.", \
      "`CUDA out of memory`.", \
      "Run on a larger GPU. Kubernetes: select nodes by nvidia.com/gpu.memory.") \
    X(HOST_MEMORY_LOW, "host-memory-low", 94, ERROR, \
      "The container's memory limit, or the machine's RAM, is below the manifest's `host.memory`.", \
      "`Killed`, and exit code 137.", \
      "Docker: raise --memory. Kubernetes: raise resources.limits.memory. Or use a larger machine.") \
    X(SHM_LOW, "shm-low", 94, ERROR, \
      "/dev/shm is smaller than the manifest's `host.shm`.", \
      "`Bus error` in a data loader, `No space left on device` from NCCL.", \
      "Docker: raise --shm-size. Kubernetes: mount an emptyDir with medium: Memory at /dev/shm.") \
    X(SHM_SMALL, "shm-small", 94, WARNING, \
      "/dev/shm has the default 64 MiB, and there are several GPUs. That serves some hosts; the NCCL test decides.", \
      "`Bus error` in a data loader, `No space left on device` from NCCL.", \
      "Docker: --shm-size=1g. Kubernetes: mount an emptyDir with medium: Memory at /dev/shm.") \
    X(MEMLOCK_LOW, "memlock-low", 94, ERROR, \
      "The limit on locked memory is below the manifest's `host.memlock`. With RDMA devices, a small limit is a warning by itself.", \
      "`ibv_reg_mr failed: Cannot allocate memory`.", \
      "Docker: --ulimit memlock=-1. Kubernetes: add IPC_LOCK to securityContext.capabilities, or set LimitMEMLOCK on the container runtime.") \
    X(NCCL_SHM_FULL, "nccl-shm-full", 94, ERROR, \
      "NCCL could not create its shared memory in /dev/shm.", \
      "`unhandled system error`, `Error while creating shared memory segment`.", \
      "Docker: --shm-size=1g. Kubernetes: mount an emptyDir with medium: Memory at /dev/shm.") \
    X(NCCL_NO_INTERFACE, "nccl-no-interface", 94, ERROR, \
      "NCCL found no network interface: NCCL_SOCKET_IFNAME matches none, or all are down.", \
      "`internal error`, `Bootstrap : no socket interface found`.", \
      "Set NCCL_SOCKET_IFNAME to an interface of the container, often eth0, or unset it.") \
    X(NCCL_MEMLOCK, "nccl-memlock", 94, ERROR, \
      "NCCL could not lock memory for RDMA.", \
      "`unhandled system error`, `Call to ibv_reg_mr failed`.", \
      "Docker: --ulimit memlock=-1. Kubernetes: add IPC_LOCK to securityContext.capabilities.") \
    X(NCCL_SOCKETS, "nccl-sockets", 94, WARNING, \
      "NCCL uses TCP sockets although the host has RDMA devices.", \
      "A job that runs several times slower than it should.", \
      "Install libibverbs and its providers, give the container /dev/infiniband, and check NCCL_IB_DISABLE and NCCL_IB_HCA.") \
    X(NCCL_SHARED_NODE, "nccl-shared-node", 94, WARNING, \
      "Several copies of cudagate run on this node, each with one GPU, so none can test NCCL alone.", \
      "Nothing, unless a link is bad.", \
      "Set smoke.nccl.scope to job, so that each copy is one rank.") \
    X(OOM_KILLED, "oom-killed", 94, WARNING, \
      "Under --supervise: the kernel's out-of-memory killer ended the job or one of its processes. The exit code stays the job's.", \
      "`Killed`, and exit code 137.", \
      "Docker: raise --memory. Kubernetes: raise resources.limits.memory. Then declare the need as host.memory.") \
    X(GPU_MEMORY_SHORT, "gpu-memory-short", 95, ERROR, \
      "Other processes hold so much of a GPU's memory that the tests, or the manifest's `gpus.free_memory`, do not fit.", \
      "`CUDA out of memory`, CUDNN_STATUS_ALLOC_FAILED, `No algorithm worked!`.", \
      "End the processes that nvidia-smi lists on the host, or use another GPU.") \
    X(GPU_BUSY, "gpu-busy", 95, ERROR, \
      "A GPU is in exclusive-process mode and taken, or in prohibited mode.", \
      "`CUDA-capable device(s) is/are busy or unavailable` (46).", \
      "End the process that holds it, or use another GPU.") \
    X(NODE_ABSENT, "node-absent", 96, ERROR, \
      "Another node of the job did not come to the NCCL test within `join_timeout`.", \
      "A rendezvous that hangs, and then times out on every node.", \
      "Read the absent node's log: it may be unscheduled, or stopped by its own check. Make sure that it can reach node 0's port.") \
    X(CUDA_INIT_FAILED, "cuda-init-failed", 100, ERROR, \
      "The driver failed or crashed as it started.", \
      "`CUDA driver initialization failed`, `CUDA unknown error`.", \
      "Look for Xid and NVRM lines in the host's kernel log. Reset the GPU, or reboot the node.") \
    X(CUDA_TEST_FAILED, "cuda-test-failed", 100, ERROR, \
      "A GPU could not make a context, or a small kernel failed or gave wrong values.", \
      "`unspecified launch failure`, `an illegal memory access was encountered`, or a loss that turns to NaN.", \
      "Take the node out of service, and look for Xid lines in its kernel log.") \
    X(CUDNN_TEST_FAILED, "cudnn-test-failed", 101, ERROR, \
      "A small convolution failed, crashed or gave wrong values.", \
      "CUDNN_STATUS_EXECUTION_FAILED, CUDNN_STATUS_NOT_INITIALIZED, `No algorithm worked!`.", \
      "Try another node. If it fails there too, this cuDNN does not suit the GPU or the driver.") \
    X(NCCL_TEST_FAILED, "nccl-test-failed", 102, ERROR, \
      "A collective failed, crashed, stalled for 15 s or gave wrong values.", \
      "`unhandled system error`, or a job that hangs at its first step with every GPU at 100%.", \
      "Try another node, and run with NCCL_DEBUG=INFO on this one.") \
    X(NCCL_P2P_BROKEN, "nccl-p2p-broken", 102, ERROR, \
      "The NCCL test fails, and passes without peer-to-peer transfers. The IOMMU or PCIe ACS usually blocks them.", \
      "A job that hangs at its first step with every GPU at 100%.", \
      "On the host, turn off ACS on the PCIe switches or boot with iommu=pt. Until then, set NCCL_P2P_DISABLE=1.") \
    X(NCCL_BAD_PAIR, "nccl-bad-pair", 102, ERROR, \
      "The NCCL test fails between two particular GPUs, and passes between others.", \
      "A hang, or wrong gradients, on this node only.", \
      "Take the node out of service, and check the link with `nvidia-smi topo -m` and `nvidia-smi nvlink -e`.") \
    X(NCCL_SLOW, "nccl-slow", 102, ERROR, \
      "The bus bandwidth of a 256 MiB all-reduce is below the manifest's `min_bus_bandwidth`.", \
      "A job that runs slower on this node than on its peers.", \
      "Check the transport in the report, and the links with `nvidia-smi topo -m` and `nvidia-smi nvlink -s`.") \
    X(GPU_LOST, "gpu-lost", 103, ERROR, \
      "A GPU has fallen off the bus.", \
      "`Unable to determine the device handle for GPU`, Xid 79.", \
      "Take the node out of service and reboot it. If it recurs, have the GPU replaced.") \
    X(ECC_ERRORS, "ecc-errors", 103, ERROR, \
      "A GPU had uncorrected memory errors during the test, or the driver says that it needs a reset.", \
      "`uncorrectable ECC error encountered` (214), Xid 48 or 95.", \
      "Drain the node, and reset the GPU with `nvidia-smi -r`.") \
    X(ROW_REMAP_FAILED, "row-remap-failed", 103, ERROR, \
      "A GPU could not replace a faulty row of its memory.", \
      "Recurring ECC errors, Xid 64.", \
      "Take the node out of service, and have the GPU replaced.") \
    X(FABRIC_NOT_READY, "fabric-not-ready", 103, ERROR, \
      "The NVSwitch fabric is not set up. Usually Fabric Manager is not running, or is not of the driver's version.", \
      "`system not yet initialized` (802).", \
      "Docker: on the host, `systemctl start nvidia-fabricmanager`. Kubernetes: do that on the node, or restart the GPU Operator's driver pod.") \
    X(ECC_HISTORY, "ecc-history", 103, WARNING, \
      "A GPU has had uncorrected memory errors since its last reset, and none during the test.", \
      "Nothing, if they were contained.", \
      "Reset the GPU when the node is idle, and watch the count.") \
    X(REMAP_PENDING, "remap-pending", 103, WARNING, \
      "A faulty row or page of a GPU's memory will be retired at its next reset.", \
      "Nothing: new work does not use it.", \
      "Reset the GPU when the node is idle.") \
    X(GPU_THROTTLED, "gpu-throttled", 103, WARNING, \
      "A GPU is slowed by heat or by its power supply.", \
      "One slow rank that holds back the rest.", \
      "Check the node's cooling and power.") \
    X(PCIE_NARROW, "pcie-narrow", 103, WARNING, \
      "A GPU's PCIe link uses fewer lanes than it has.", \
      "Slow transfers between host and GPU.", \
      "Check the slot and the riser; some boards are wired that way.") \
    X(DEADLINE_PASSED, "deadline-passed", 104, ERROR, \
      "A call, or the reading of a file, did not return before the deadline.", \
      "A job that hangs before it prints anything.", \
      "Suspect the node. If it is only slow, as with a cold disk or many GPUs, raise --timeout.") \
    X(WORKER_STUCK, "worker-stuck", 104, ERROR, \
      "A worker is stuck inside the driver and outlived SIGKILL, so its GPU is not free.", \
      "Processes that cannot be killed, and an nvidia-smi that hangs.", \
      "Drain the node and reboot it.") \
    X(CUBLAS_TEST_FAILED, "cublas-test-failed", 105, ERROR, \
      "A small matrix product failed, crashed or gave wrong values.", \
      "CUBLAS_STATUS_EXECUTION_FAILED, CUBLAS_STATUS_NOT_INITIALIZED.", \
      "Try another node. If it fails there too, this cuBLAS does not suit the GPU or the driver.") \
    X(NOT_CHECKED, "not-checked", 110, ERROR, \
      "cudagate could not do a check. That is an error if the manifest required it, and otherwise a warning.", \
      "Nothing: the job may be healthy.", \
      "Remove the obstacle that is named, or drop the requirement from the manifest.") \
    X(COMMAND_NOT_EXECUTABLE, "command-not-executable", 126, ERROR, \
      "COMMAND exists, and cannot be executed.", \
      "`permission denied`, `exec format error`.", \
      "Make it executable with chmod +x, or name its interpreter first.") \
    X(COMMAND_NOT_FOUND, "command-not-found", 127, ERROR, \
      "COMMAND, or the interpreter on its #! line, was not found.", \
      "`executable file not found in $PATH`.", \
      "Correct the name, or PATH.")
