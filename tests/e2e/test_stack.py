"""A broken framework stops the job behind any ordinary Python, unless the code holds a sign of a cure."""

import pytest

from support.image import SIM
from support.python_job import SCRIPT, SITE, VENV, VERSION, PythonJob

WHEEL = f"{SITE}/nvidia/cuda_runtime/lib"
RUNTIME = f"{WHEEL}/libcudart.so.12"
PIN = "--set=cuda=12.4"


@pytest.fixture
def job(image):
    """The machine's Python, with a small PyTorch that links the runtime as the real one does."""
    job = PythonJob(image)
    image.install(SIM / "stack", WHEEL, only="libcudart")
    job.package("torch", "from . import _C", version="2.6.0")
    image.write(f"{SITE}/torch/version.py", "__version__ = '2.6.0'\ncuda = '12.4'\n")
    image.library(f"{SITE}/torch/lib/libtorch_global_deps.so", "int x;", RUNTIME, rpath=WHEEL)
    job.module("torch", "_C", RUNTIME, rpath=WHEEL)
    return job


def delete_runtime(job):
    job.image.path(RUNTIME).unlink()


def assert_stopped_only_when_broken(job):
    job.really_runs()
    job.judge(PIN).exits(0)

    delete_runtime(job)
    job.really_fails("libcudart.so.12")
    job.judge().exits(81, "library-missing")


def move_runtime(job):
    job.image.add(job.image.path(RUNTIME), "/usr/local/cuda/lib64/libcudart.so.12")
    delete_runtime(job)


@pytest.mark.parametrize(
    "source",
    [
        "import torch",
        "def main():\n    import torch\nmain()",
        "import sys\nif len(sys.argv) < 9:\n    import torch",
        "with open(__file__):\n    import torch",
        "try:\n    import torch\nexcept ImportError:\n    import torch",
        "try:\n    import torch\nfinally:\n    print('done')",
        "try:\n    import absent\nexcept ImportError:\n    pass\ntry:\n    import torch\nfinally:\n    pass",
        "try:\n    import torch.absent\nexcept ImportError:\n    pass\nimport torch",
        "try:\n    import trainer\nexcept ImportError:\n    pass\ndef main():\n    import torch\nmain()",
        "def probe():\n    try: import torch\n    except ImportError: pass\ndef main():\n    import torch\nmain()",
        f"import sys\nsys.path.insert(0, '{SITE}/')\nsys.path.insert(0, '/app')\nimport torch",
        "import trainer",
        "import importlib\nimportlib.import_module('to' + 'rch')",
        "import sys\nsys.path.insert(0, '/app/src/deep')\nimport model",
        "import subprocess\nsubprocess.run(['env'])\nimport torch",
        "import subprocess, sys\nsubprocess.check_call([sys.executable, '-c', 'import torch'])",
        "import subprocess\nsubprocess.run(['env'])\nprint('pip install torch')\nimport torch",
        "import subprocess\nsubprocess.run(['env'])\nhint = 'Try: pip install torch'\nimport torch",
        "hint = 'pip install torch'\nimport torch",
        "import os; os.system('env'); print('pip install torch'); import torch",
        "import subprocess, sys\nif subprocess.call(['env']): sys.exit('pip install torch')\nimport torch",
        "import logging, subprocess\nsubprocess.run(['env'])\nlogging.getLogger().info('pip install x')\nimport torch",
        "print({'PYTHONPATH': None})\nimport torch",
        "import subprocess\nsubprocess.run(['env'])\nhint = ('To mend it, run: ' 'pip install torch')\nimport torch",
        "import subprocess, sys\nsubprocess.run([sys.executable, '-m', 'pip', 'list'])\nimport torch",
        "'''It needs libcudart.so.12.'''\nimport torch",
        "library = 'libGL.so.1'\nimport torch",
        "import os\nprint(os.environ.get('LD_LIBRARY_PATH'), os.environ['PATH'] == 'x')\nimport torch",
    ],
)
def test_ordinary_code_is_stopped_only_when_its_framework_is_broken(job, source):
    job.package("trainer", "import torch", requires=["torch"])
    job.image.write("/app/src/deep/model.py", "import torch\n")
    job.script(source)
    assert_stopped_only_when_broken(job)


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("try:\n    import torch\nexcept ImportError:\n    pass", 2),
        ("try:\n    import torch\nexcept ImportError:\n    pass\nelse:\n    import torch.nn", 2),
        ("from contextlib import suppress\nwith suppress(ImportError):\n    import torch", 3),
        ("import importlib.util\nif importlib.util.find_spec('torch'):\n    import torch", 3),
        ("try:\n    import helper\nexcept ImportError:\n    pass", 1),
        ("import os\nos.system('cd /app && pip install -r requirements.txt')\nimport torch", 2),
        ("import subprocess as s\ncommand = ['python', '-m', 'pip', 'install', 'x']\ns.run(command)\nimport torch", 2),
        ("import subprocess, sys\nsubprocess.run([sys.executable, '-m', 'pip', *sys.argv])\nimport torch", 2),
        ("import os, sys\nos.system(f'{sys.executable} -m pip {sys.argv[1]}')\nimport torch", 2),
        ("from shell import run\nrun('apt-get -y install cuda')\nimport torch", 2),
        ("from shell import run\nCOMMAND = 'pip install x'\nrun(COMMAND)\nimport torch", 2),
        ("import pip\npip.main(['install', 'x'])\nimport torch", 2),
        ("import ctypes\nctypes.CDLL('/mnt/libcudart.so.12')\nimport torch", 2),
        ("import ctypes, glob\n[ctypes.CDLL(file) for file in glob.glob('/mnt/*.so*')]\nimport torch", 2),
        ("import os\nos.environ['LD_LIBRARY_PATH'] = '/mnt'\nimport torch", 2),
        ("import os\ndef main():\n    os.environ['LD_LIBRARY_PATH'] += ':/mnt'\nimport torch", 3),
        ("import os\nenv = dict(os.environ, PYTHONPATH='/mnt')\nimport torch", 2),
        ("env = {'A': 1, 'LD_LIBRARY_PATH': '/mnt'}\nimport torch", 1),
    ],
)
def test_a_sign_of_a_cure_is_shown_only_under_the_fault_that_it_excuses(job, source, line):
    job.image.write("/app/helper.py", "import torch\n")
    job.image.write("/app/shell.py", "import os\ndef run(command): os.system(command)\n")
    job.script(source)
    job.judge(PIN).exits(0)

    delete_runtime(job)
    job.judge().exits(0, "library-missing").says(f".py:{line}: ")
    job.judge(PIN).exits(0, "library-missing")


TRIAL = "try:\n    import torch\n    HAVE_TORCH = True\nexcept ImportError:\n    HAVE_TORCH = False\n"


@pytest.mark.parametrize(
    "source",
    [
        TRIAL + "if HAVE_TORCH:\n    import torch._C",
        TRIAL + "if HAVE_TORCH:\n    import backend, trainer",
        "def main():\n    if not HAVE_TORCH: return\n    import backend\n" + TRIAL + "main()",
        "from compat import HAVE_TORCH\nif HAVE_TORCH:\n    from torch import _C",
        "try:\n    try:\n        import torch\n    finally:\n        pass\nexcept ImportError:\n    pass",
    ],
)
def test_a_job_that_tries_its_framework_first_may_do_without_it(job, source):
    job.package("trainer", "import torch", requires=["torch"])
    job.image.write("/app/compat.py", TRIAL)
    job.image.write("/app/backend.py", "import torch\n")
    job.script(source)
    delete_runtime(job)

    job.really_runs()
    job.judge().exits(0, "library-missing").says("may catch")
    assert job.judge("--rehearse").code == 0


@pytest.mark.parametrize("change", ["sys.path.insert(0, '/opt/other')", "OTHER = '/opt/other'\nsys.path[:0] = [OTHER]"])
def test_a_directory_that_the_job_puts_on_its_path_excuses_only_if_it_holds_a_copy(job, change):
    job.image.write("/opt/other/helper.py", "")
    job.script(f"import sys\n{change}\nimport torch")
    delete_runtime(job)
    job.really_fails("libcudart.so.12")
    job.judge().exits(81, "library-missing")

    job.image.write("/opt/other/torch/__init__.py", "")
    job.really_runs()
    job.judge().exits(0, "library-missing").says("/opt/other/torch")

    job.script("print('/opt/other')\nimport torch")
    job.judge().exits(81, "library-missing")


def test_a_path_file_may_preload_the_library(job):
    job.script("import torch")
    move_runtime(job)
    job.image.write(f"{SITE}/preload.pth", "import ctypes; ctypes.CDLL('libm.so.6')\n# libcudart.so.12\n")
    job.really_fails("libcudart.so.12")
    job.judge().exits(81, "library-missing")

    job.image.write(f"{SITE}/preload.pth", "import ctypes; ctypes.CDLL('/usr/local/cuda/lib64/libcudart.so.12')\n")
    job.really_runs()
    job.judge().exits(0, "library-missing").says("preload.pth")


def test_an_earlier_step_imports_from_its_own_folder(job):
    delete_runtime(job)
    job.script("import torch")
    job.image.write("/app/helper.py", "")
    job.image.write("/setup/helper.py", "import os\nos.system('pip install torch')\n")
    job.image.write("/setup/prepare.py", "import helper\n")
    job.command = ["sh", "-c", f"python /setup/prepare.py; exec python {SCRIPT}"]
    job.judge().exits(0, "library-missing").says("/setup/helper.py:2")


def test_the_manifests_word_outweighs_a_try(job):
    job.script("try:\n    import torch\nexcept ImportError:\n    pass")
    delete_runtime(job)
    job.judge("--set=workload=torch").exits(81, "library-missing")


def test_a_subprocess_excuses_only_what_a_search_path_cures(job):
    move_runtime(job)
    job.script("import subprocess\nsubprocess.run(['/app/start'])")
    job.judge().exits(0, "library-missing").says("train.py:2", "another process")

    job.script("import subprocess\nsubprocess.run(['/app/start'])\nimport torch")
    job.judge().exits(81, "library-missing")


def test_a_copy_in_the_jobs_folder_may_be_the_one_that_loads(job):
    job.script("import sys\nsys.path.insert(0, '/app/vendor')\nimport torch")
    job.image.write("/app/vendor/torch/__init__.py", "")
    job.judge("--set=cuda=11").exits(0, "version-mismatch")

    delete_runtime(job)
    job.really_runs()
    job.judge().exits(0, "library-missing").says("/app/vendor/torch")

    job.image.write("/app/vendor/__init__.py", "")
    job.judge().exits(81, "library-missing")


@pytest.mark.parametrize(
    ("lines", "code"),
    [
        (f"cp /mnt/file {WHEEL}/", 0),
        ("ln -s /mnt/libcudart.so.12 /tmp/x", 0),
        ("export LD_LIBRARY_PATH=/opt/cuda/lib64\nln -s /mnt/cuda /opt/cuda", 0),
        ("cp /mnt/* /usr/local/lib", 0),
        ("ln -s /mnt/libGL.so.1 /tmp/x", 81),
        ("cp /mnt/config.yaml /opt/", 81),
        (f"cp -r /mnt/nvidia {SITE}/", 0),
        ("cd /usr/lib\ntar xf /mnt/libraries.tar", 0),
        ("cd /opt\ntar xf /mnt/data.tar", 81),
        ("cd /usr/local\ntar xf /mnt/cuda.tar\nldconfig", 0),
        ("cd /\ntar xf /mnt/data.tar", 81),
        ("export LD_LIBRARY_PATH=/app/deps/lib\ncd /app\ntar xf /mnt/deps.tar", 0),
        ("export LD_LIBRARY_PATH=/app/deps/lib\ncd /app\nunzip /mnt/deps.zip", 0),
        ("export LD_LIBRARY_PATH=/app/deps/lib\ncd /opt\ntar xf /mnt/data.tar", 81),
        ("export LD_LIBRARY_PATH=/app/deps/lib\ncd /app\nwget $DATA_URL", 81),
        ("export LD_LIBRARY_PATH=:/opt/cuda/lib64\ncd /app\necho started > log", 81),
    ],
)
def test_a_write_excuses_only_where_the_loader_looks(job, lines, code):
    delete_runtime(job)
    job.script("import torch")
    job.image.write("/etc/ld.so.conf.d/libc.conf", "# libc's default\n/usr/local/lib\n")
    job.image.write("/usr/local/share/README", "")
    job.image.write("/app/start.sh", f"#!/bin/sh\n{lines}\nexec python {SCRIPT}\n", 0o755)
    job.command = ["/app/start.sh"]
    job.judge().exits(code, "library-missing")


@pytest.mark.parametrize(
    ("step", "code"),
    [
        ("import os\nos.system('pip install -r requirements.txt')", 0),
        ("import os\nos.symlink('/mnt/libcudart.so.12', '/usr/lib/libcudart.so.12')", 0),
        ("import os\nos.environ['LD_LIBRARY_PATH'] = '/mnt'\nos.system('git pull')", 81),
    ],
)
def test_an_earlier_python_step_may_hold_a_sign(job, step, code):
    delete_runtime(job)
    job.script("import torch")
    job.image.write("/app/prepare.py", step + "\n")
    job.command = ["sh", "-c", f"python /app/prepare.py; exec python {SCRIPT}"]
    job.judge().exits(code, "library-missing")

    job.command = ["sh", "-c", f"exec python {SCRIPT}; python /app/prepare.py"]
    job.judge().exits(81, "library-missing")


@pytest.mark.parametrize("origin", ["installed", "editable"])
def test_a_servers_code_is_not_the_jobs(job, origin):
    code = "import os\nos.environ['LD_LIBRARY_PATH'] = '/x'\nimport torch\ndef main(): pass"
    delete_runtime(job)

    for name, exit_code in (("sglang", 81), ("mytool", 0)):
        job.package(name, code, requires=["torch"])
        if origin == "editable":
            job.image.path("/src").mkdir(exist_ok=True)
            job.image.path(f"{SITE}/{name}").rename(job.image.path(f"/src/{name}"))
            job.image.write(f"{SITE}/editable.pth", "/src\n")
        job.image.write(f"{VENV}/bin/start", f"#!{VENV}/bin/python\nfrom {name} import main\nmain()\n", 0o755)
        job.command = ["start"]
        job.judge().exits(exit_code, "library-missing")


def test_an_everyday_tool_is_warned_of_and_an_unknown_program_is_stopped(job):
    job.image.program(inside="/app/launcher")
    job.image.judge("image", PIN, job=["ls"]).exits(0)

    delete_runtime(job)
    job.image.judge("image", job=["ls"]).exits(0, "library-missing")
    job.image.judge("image", "--set=workload=torch", job=["ls"]).exits(81, "library-missing")
    job.image.judge("image", job=["/app/launcher"]).exits(81, "library-missing")


@pytest.mark.parametrize(
    "source",
    [
        "import torch, absent",
        "import torch\nimport sys\nsys.path.append('/mnt')\nimport absent",
        "import torch\nimport broken",
    ],
)
def test_the_jobs_own_mistakes_are_not_the_gates_business(job, source):
    job.package("broken", "raise ImportError")
    job.script(source)
    job.judge(PIN).exits(0)


@pytest.mark.parametrize(
    ("preparation", "need"),
    [
        ("import os\nos.environ.update({'NEED'.strip(): '1'})", "import os\nos.environ['NEED']"),
        ("import os\nos.chdir('/app')", "open('train.py')"),
        ("open('/app/needy.py', 'w')", None),
    ],
)
def test_a_rehearsal_does_not_fail_for_what_the_code_prepares(job, preparation, need):
    if need:
        job.package("needy", need)
    job.script("import torch, needy")
    assert job.judge("--rehearse").code == 81

    job.script(f"{preparation}\nimport torch, needy")
    job.judge("--rehearse").exits(0, "not-checked")
    job.really_runs()


def test_a_module_of_a_plain_package_is_only_a_warning(job):
    job.image.library("/build/libextra.so.1")
    job.package("plain")
    job.module("plain", "_C", "/build/libextra.so.1")
    job.script("import torch, plain")

    job.really_runs()
    job.judge(PIN).exits(0, "library-missing").says("--rehearse")
    job.judge("--set=workload=plain").exits(81, "library-missing")


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("import torch, cv2", 81),
        ("import torch\nfrom helper import cv2", 81),
        ("import torch, vision.views", 81),
        ("import torch\ndef show():\n    import cv2", 0),
        ("import torch\ntry:\n    import cv2\nexcept ImportError:\n    pass", 0),
        ("import torch, augment", 0),
    ],
)
def test_a_package_with_a_row_blocks_if_the_job_imports_it_at_its_start(job, source, code):
    job.image.library("/build/libextra.so.1")
    job.package("cv2", "from . import cv2")
    job.module("cv2", "cv2", "/build/libextra.so.1")
    job.package("augment", requires=["cv2"])
    job.image.write("/app/helper.py", "import cv2\n")
    job.image.write("/app/vision/views.py", "from . import frames\n")
    job.image.write("/app/vision/frames.py", "import cv2\n")
    job.script(source)

    assert (job.image.run(*job.command).code != 0) == (code != 0)
    job.judge().exits(code, "library-missing")


LOADS_THE_WHEEL_AFTER_A_FAILURE = """
import ctypes, glob

def _preload_cuda_deps(folder, pattern):
    ctypes.CDLL(glob.glob(f"{__path__[0]}/../nvidia/{folder}/lib/{pattern}")[0])

def _load_global_deps():
    dependencies = f"{__path__[0]}/lib/libtorch_global_deps.so"
    try:
        ctypes.CDLL(dependencies, ctypes.RTLD_GLOBAL)
        _maps = open("/proc/self/maps").read()
        if "libcudart.so" not in _maps:
            return
    except OSError:
        wheels = {
            "cuda_runtime": "libcudart.so.*[0-9]",
        }
        for folder, pattern in wheels.items():
            _preload_cuda_deps(folder, pattern)
        ctypes.CDLL(dependencies, ctypes.RTLD_GLOBAL)

_load_global_deps()
"""


def test_pytorch_may_reach_its_wheels_by_code_alone(job):
    job.image.library(f"{SITE}/torch/lib/libtorch_global_deps.so", "int x;", RUNTIME)
    job.image.write(f"{SITE}/torch/__init__.py", LOADS_THE_WHEEL_AFTER_A_FAILURE)
    job.script("import torch")
    assert_stopped_only_when_broken(job)


def test_a_dangling_link_hides_no_other_release_of_a_missing_library(job):
    delete_runtime(job)
    job.image.link("/usr/local/cuda/lib64/libcudart.so", "gone")
    job.image.library("/usr/local/cuda/lib64/libcudart.so.11.0")
    job.script("import torch")
    job.judge().exits(81, "library-missing").says("/usr/local/cuda/lib64/libcudart.so.11.0")


def test_a_notifier_after_the_job_is_not_the_job(job):
    job.image.install(SIM / "stack", "/opt/native", only="libcudart")
    job.image.program("/opt/native/libcudart.so.12", rpath="/opt/native")
    job.image.write("/app/notify.py", "import json\n")
    job.command = ["sh", "-ec", "/app/train; python /app/notify.py"]
    delete_runtime(job)
    job.really_runs()
    job.judge(PIN).exits(0)

    job.image.write("/app/notify.py", "import subprocess\nsubprocess.run(['python', '-c', 'import torch'])\n")
    assert job.judge().finding("library-missing")["workload"] == "torch"

    job.image.write("/app/notify.py", "import json\n")
    job.image.path("/opt/native/libcudart.so.12").unlink()
    job.really_fails("libcudart.so.12")
    job.judge().exits(81, "library-missing").says("train cannot load")


@pytest.mark.parametrize("last_step", ["/usr/bin/python3 -I /app/notify.py", "/usr/bin/python3 -I -m json.tool -h"])
def test_a_python_with_no_framework_after_the_job_is_not_the_job(job, last_step):
    job.script("import torch")
    job.image.write("/app/notify.py", "import subprocess\nsubprocess.run(['true'])\n")
    job.command = ["sh", "-ec", f"python {SCRIPT}; {last_step}"]
    assert_stopped_only_when_broken(job)


@pytest.mark.parametrize(
    "script",
    [
        "{train} & exec {helper}",
        "{train} || {helper}",
        "python /app/start.py; {helper}",
        'if [ "$(date)" = x ]; then {helper}; else {train}; fi',
        "PYTHONPATH=/tools {helper}; {train}",
    ],
)
def test_a_python_with_no_framework_beside_the_job_changes_no_verdict(job, script):
    job.script("import torch")
    job.image.write("/app/start.py", f"import subprocess\nsubprocess.run(['python', '{SCRIPT}'])\n")
    job.image.write("/app/notify.py", "import json\n")
    job.command = ["sh", "-c", script.format(train=f"python {SCRIPT}", helper="/usr/bin/python3 /app/notify.py")]
    job.judge(PIN).exits(0)

    delete_runtime(job)
    job.judge().exits(81, "library-missing")


@pytest.mark.parametrize(("first", "second", "code"), [("-E", "-E", 0), ("-E", "-u", 81)])
def test_the_options_that_both_branches_give_python_hold(job, first, second, code):
    job.script("import torch")
    job.image.write("/app/serve.py", "import torch\n")
    job.image.write("/old/torch/__init__.py", "")
    job.image.write("/old/torch/version.py", "__version__ = '2.0.0'\ncuda = None\n")
    job.image.env["PYTHONPATH"] = "/old"
    script = f'if [ "$(date)" = x ]; then python {first} {SCRIPT}; else python {second} /app/serve.py; fi'
    job.command = ["sh", "-c", script]
    assert job.judge().code == code


def test_a_rehearsal_before_the_script_has_made_the_jobs_directory(job):
    job.script("import torch")
    job.command = ["sh", "-c", f"mkdir /tmp/work; cd /tmp/work; exec python {SCRIPT}"]
    assert job.judge("--rehearse").exits(0).status("smoke-imports") == "passed"


def test_a_namesake_within_a_package_does_not_pass_for_an_absent_module(job):
    job.image.write("/app/utils/__init__.py", "")
    job.image.write("/app/utils/peft.py", "")
    job.script("import torch, peft")
    job.really_fails("No module named 'peft'")
    job.judge("--rehearse").exits(0, "not-checked").says("/app/utils/peft.py")


def second_environment(job, name, runtime):
    """Its interpreter. With a RUNTIME, it has a PyTorch that links that."""
    folder = f"/opt/{name}"
    job.image.link(f"{folder}/bin/python", f"/usr/bin/{VERSION}")
    job.image.write(f"{folder}/pyvenv.cfg", "home = /usr/bin\ninclude-system-site-packages = false\n")
    torch = f"{folder}/lib/{VERSION}/site-packages/torch"
    if not runtime:
        return f"{folder}/bin/python"

    job.image.install(runtime, f"{folder}/cuda", only="libcudart")
    library = next(f"{folder}/cuda/{file.name}" for file in job.image.path(f"{folder}/cuda").iterdir())
    job.image.write(f"{torch}/__init__.py", "")
    job.image.write(f"{torch}/version.py", "__version__ = '2.1.0'\ncuda = '11.8'\n")
    for file in ("lib/libtorch_global_deps.so", "_C.abi3.so"):
        job.image.library(f"{torch}/{file}", "int x;", library, rpath=f"{folder}/cuda")
    return f"{folder}/bin/python"


@pytest.mark.parametrize("source", ["import torch", "import importlib", "import torch, os\nos.system('ls')"])
def test_pins_hold_for_the_interpreter_that_really_runs(job, source):
    job.script(source)
    job.image.manifest(f"cuda: 12.4\npython: {VENV}/bin/python\nworkload: [torch]\n")
    job.judge().exits(0)

    job.command[0] = second_environment(job, "new", "cudart-11.8")
    job.judge().exits(82, "version-mismatch").says("11.8")


@pytest.mark.parametrize("runtime", [None, "cudart-11.8"])
def test_the_manifest_names_the_interpreter_that_a_launcher_starts(job, runtime):
    job.script(f"import subprocess\nsubprocess.run(['{VENV}/bin/python', '-c', 'import torch'])")
    job.image.manifest(f"cuda: 12.4\npython: {VENV}/bin/python\n")
    job.command[0] = second_environment(job, "launcher", runtime)
    assert job.judge().exits(0).status("versions") == "passed"

    delete_runtime(job)
    job.judge().exits(81, "library-missing")


@pytest.mark.parametrize(
    "cure",
    [
        "os.symlink('/mnt/libcudart.so.12', '/usr/lib/libcudart.so.12')",
        "os.environ['LD_LIBRARY_PATH'] = '/mnt'",
        "os.system('pip install -U torch')",
    ],
)
def test_a_launchers_cure_holds_for_the_manifests_interpreter(job, cure):
    job.script(f"import os\n{cure}\nos.system('{VENV}/bin/python -c \"import torch\"')")
    job.image.manifest(f"python: {VENV}/bin/python\n")
    job.command[0] = second_environment(job, "launcher", None)
    delete_runtime(job)
    job.judge().exits(0, "library-missing").says("train.py:2")


def test_a_launchers_settings_are_rehearsed_and_its_imports_are_not(job):
    job.package("torch", "import os\nos.environ['MODE']", version="2.6.0")
    job.image.manifest(f"python: {VENV}/bin/python\n")
    job.command[0] = second_environment(job, "launcher", None)
    job.image.write(f"/opt/launcher/lib/{VERSION}/site-packages/scheduler.py", "")
    job.script("import os, scheduler")
    job.judge("--rehearse").exits(81, "import-failed").says("MODE")

    job.script("import os, scheduler\nos.environ['MODE'] = 'gpu'")
    assert job.judge("--rehearse").code == 0


def test_a_job_whose_program_is_computed_is_warned_of(job):
    job.command = ["sh", "-c", f'exec "$(echo python | cat)" {SCRIPT}']
    job.script("import torch")
    job.really_runs()
    job.judge().exits(0, "command-unclear")

    delete_runtime(job)
    job.judge(PIN).exits(0, "command-unclear", "library-missing")


def test_an_earlier_step_does_not_stand_in_for_a_program_that_is_computed(job):
    job.script("import torch")
    job.command = ["sh", "-c", f'PATH=/usr/bin; {VENV}/bin/python {SCRIPT}; "$(date)" --serve']
    assert "command-unclear" in job.judge(PIN).ids
