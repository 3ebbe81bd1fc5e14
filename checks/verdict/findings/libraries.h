/* Findings about the job's libraries and packages. verdict/catalogue.h explains the columns. */
#pragma once

// clang-format off
#define LIBRARIES_FINDINGS(X) \
    X(LIBRARY_MISSING, "library-missing", EXIT_LIBRARIES, ERROR, \
      "A library that the job needs is in none of the places where the loader looks, or only another major is.", \
      "`cannot open shared object file: No such file or directory`, or a silent fall back to the CPU.", \
      "Install the library, or put its directory on LD_LIBRARY_PATH.") \
    X(LIBRARY_INVALID, "library-invalid", EXIT_LIBRARIES, ERROR, \
      "The loader's search ends at a file with the right name that is not a library. It never tries a later copy.", \
      "`file too short`, `invalid ELF header`, `cannot read file data`.", \
      "Delete the file, or install it again.") \
    X(SYMBOL_VERSION_MISSING, "symbol-version-missing", EXIT_LIBRARIES, ERROR, \
      "A file was built against a newer glibc, libstdc++ or other library than the one that loads.", \
      "`version 'GLIBC_2.32' not found`, `version 'GLIBCXX_3.4.30' not found`.", \
      "Use a newer base image, or a build of the file made for this one.") \
    X(SYMBOL_UNDEFINED, "symbol-undefined", EXIT_LIBRARIES, ERROR, \
      "Nothing that loads defines a symbol that a file needs. It is a warning where the symbol is bound at its first call.", \
      "`undefined symbol: cudnnGetVersion`, `undefined symbol: __nvJitLinkComplete_12_4`.", \
      "Install the release of the library that the file was built against, or rebuild the file against this one.") \
    X(EXECUTABLE_STACK, "executable-stack", EXIT_LIBRARIES, ERROR, \
      "A library asks for an executable stack. From 2.41, glibc refuses that once the program has started.", \
      "`cannot enable executable stack as shared object requires: Invalid argument`.", \
      "Install a newer build of the library, or clear its flag with `patchelf --clear-execstack`.") \
    X(MODULE_MISSING, "module-missing", EXIT_LIBRARIES, ERROR, \
      "A rehearsal found that the job's script is not there, or that a module which it imports is in no directory of sys.path.", \
      "`ModuleNotFoundError: No module named`.", \
      "Install the package for the interpreter that runs the job, or put the module's directory on PYTHONPATH.") \
    X(IMPORT_FAILED, "import-failed", EXIT_LIBRARIES, ERROR, \
      "The job's own interpreter tried one of the job's imports, and it raised an exception or crashed.", \
      "`ImportError`, `_ARRAY_API not found`, or a crash as the job starts.", \
      "Run the import with the job's interpreter to see the whole traceback. `pip check` lists the packages that are out of step.") \
    X(CUDNN_MIXED, "cudnn-mixed", EXIT_LIBRARIES, ERROR, \
      "The parts of cuDNN would load from two releases. They find each other by name, so a second install on the search path can supply some.", \
      "`Could not load library libcudnn_cnn_train.so.8`, `unable to find an engine`, CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH.", \
      "Keep one cuDNN: remove the other from the search path, or install the whole release again.") \
    X(CUDNN_LOAD_ORDER, "cudnn-load-order", EXIT_LIBRARIES, WARNING, \
      "cuDNN loads in the usual order of calls, and fails or mixes releases in another.", \
      "`Could not load library libcudnn_cnn_train.so.8` in some jobs only.", \
      "Put the directory of this cuDNN first on LD_LIBRARY_PATH.") \
    X(CUDNN_NEEDS_LINK, "cudnn-needs-link", EXIT_LIBRARIES, ERROR, \
      "cuDNN 8.4 to 8.8 aborts if a library that it loads fails to open the unversioned libnvrtc.so or libcuda.so.", \
      "`Could not load library libcudnn_cnn_infer.so.8. Error: libnvrtc.so: cannot open shared object file`.", \
      "Add a link of that name to the versioned library, or move to cuDNN 8.9 or later.") \
    X(CUDNN_INCOMPLETE, "cudnn-incomplete", EXIT_LIBRARIES, ERROR, \
      "cuDNN itself reported that one of its parts, or a library that it opens, is missing or does not match.", \
      "CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED, CUDNN_STATUS_NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING.", \
      "Install the whole cuDNN release again, with the cuBLAS and NVRTC of its CUDA major.") \
    X(CUDNN_TOO_OLD, "cudnn-too-old", EXIT_LIBRARIES, ERROR, \
      "The cuDNN that loads is older than the one that the framework was built with.", \
      "`cuDNN version incompatibility`, `Loaded runtime CuDNN library: ... but source was compiled with: ...`.", \
      "Install the cuDNN that the framework asks for, and remove older copies from the search path.") \
    X(CUDA_MAJOR_MIXED, "cuda-major-mixed", EXIT_LIBRARIES, WARNING, \
      "A library was built for another CUDA major than the runtime. It often works, but has its own needs of the driver.", \
      "Nothing, or `CUDA driver version is insufficient` from that library alone.", \
      "Install the build for the runtime's CUDA major.") \
    X(CPU_ONLY_BUILD, "cpu-only-build", EXIT_LIBRARIES, ERROR, \
      "The framework was built without CUDA.", \
      "`Torch not compiled with CUDA enabled`, or a job that runs on the CPU.", \
      "Install the framework's CUDA build.") \
    X(WHEEL_OVERLAP, "wheel-overlap", EXIT_LIBRARIES, WARNING, \
      "Two installed packages own the same file, so the one that was installed last has overwritten the other's.", \
      "An undefined symbol, or a version other than the one that pip lists.", \
      "Uninstall both, then install the one that is wanted.") \
    X(WHEEL_FILES_MISSING, "wheel-files-missing", EXIT_LIBRARIES, WARNING, \
      "A package is listed as installed, and its libraries are gone. Uninstalling an overlapping package does this.", \
      "`cannot open shared object file`, while pip says that the requirement is satisfied.", \
      "Install the package again with --force-reinstall.") \
    X(WHEEL_PRELOAD_NEEDED, "wheel-preload-needed", EXIT_LIBRARIES, WARNING, \
      "ONNX Runtime finds NVIDIA's wheels only if the job loads them first.", \
      "`Failed to create CUDAExecutionProvider`, and a session that runs on the CPU.", \
      "Call onnxruntime.preload_dlls() or import torch before the first session.") \
    X(JIT_TOOL_MISSING, "jit-tool-missing", EXIT_LIBRARIES, WARNING, \
      "The framework compiles kernels while it runs, and a tool for that is absent. Only some jobs need it.", \
      "`libdevice not found`, `Couldn't invoke ptxas`, `Failed to find C compiler`.", \
      "Install the tool in the image.") \
    X(VERSION_MISMATCH, "version-mismatch", EXIT_VERSIONS, ERROR, \
      "The library that would load is not of the version that the manifest gives.", \
      "Nothing at first: the job runs on a stack that nobody tested.", \
      "Install the expected version, or correct the manifest.") \
    X(LIBRARY_ABSENT, "library-absent", EXIT_VERSIONS, ERROR, \
      "The manifest names a library, or requires its test, and the job would not load it.", \
      "An error at the first call that needs it, or a slower path without it.", \
      "Install the library, name the package that uses it in `workload:`, or remove it from the manifest.") \
    X(WORKLOAD_ABSENT, "workload-absent", EXIT_VERSIONS, ERROR, \
      "The manifest names a package, a file or an interpreter that is not there.", \
      "`ModuleNotFoundError`, `No such file or directory`.", \
      "Install it, or correct `workload:` or `python:` in the manifest.")
// clang-format on
