"""Build one of our Dockerfiles, unedited, on a local CPU base."""

import ast
import shutil
import subprocess
import sys
from pathlib import Path

DEVEL = "containerize-test:devel"
TORCH = "containerize-test:torch"
WITHOUT_GPU = Path(__file__).with_name("without_gpu")

_PIP_SETTINGS = (
    "index-url",
    "extra-index-url",
    "trusted-host",
    "proxy",
    "timeout",
    "default-timeout",
    "cert",
)
_BASE = f"""\
FROM {DEVEL}
COPY pip /etc/
COPY site /opt/conda/lib/python3.10/site-packages/
"""
# Wheels expect these two libraries of the system.
_LINK_LIBRARIES = (
    "import os; [os.symlink('/opt/conda/lib/' + name, '/usr/lib/' + name) "
    "for name in ('libgcc_s.so.1', 'libstdc++.so.6')]"
)


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-6000:]
    return done.stdout


def _copy_pip_settings(folder):
    """The build reaches the packages in the same way as this machine's pip."""
    settings = {}
    lines = output_of(sys.executable, "-m", "pip", "config", "list").splitlines()
    for line in sorted(lines, key=lambda line: line.startswith(":env:")):  # variables win over files
        key, _, value = line.partition("=")
        if (name := key.rpartition(".")[2]) in _PIP_SETTINGS:
            settings[name] = " ".join(ast.literal_eval(value).split())
    folder.mkdir()
    if "cert" in settings:
        shutil.copy(settings["cert"], folder / "pip.pem")
        settings["cert"] = "/etc/pip.pem"
    (folder / "pip.conf").write_text("[global]\n" + "".join(f"{k} = {v}\n" for k, v in settings.items()))


def build_base(folder, tag, flash_attn):
    """The CPU base, in which a stand-in already meets the pin `flash_attn`: the real one needs nvcc."""
    record = folder / "site" / f"flash_attn-{flash_attn}.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: flash-attn\nVersion: {flash_attn}\n")
    shutil.copy(WITHOUT_GPU / "flash_attn.py", folder / "site")
    _copy_pip_settings(folder / "pip")
    (folder / "Dockerfile").write_text(_BASE)
    output_of("docker", "build", "-t", tag, folder)


def build_on_torch(folder, tag, requirements, warm_up, afterwards=()):
    """The CPU PyTorch image with these packages from PyPI. One that is already there is kept.

    Only what `warm_up` imports gets byte code, which takes far less time than compiling it all.
    """
    if subprocess.run(["docker", "image", "inspect", tag], capture_output=True).returncode == 0:
        return
    _copy_pip_settings(folder / "pip")
    steps = [
        f"FROM {TORCH}",
        "COPY pip /etc/",
        f'RUN ["python", "-c", "{_LINK_LIBRARIES}"]',
        f"RUN python -m pip install --no-cache-dir --no-compile {' '.join(requirements)}",
        *(f"RUN {command}" for command in afterwards),
        f"RUN python -c 'import {', '.join(warm_up)}'",
    ]
    (folder / "Dockerfile").write_text("\n".join(steps))
    output_of("docker", "build", "--network", "host", "-t", tag, folder)
