"""What an image's tag says of its torch, CUDA and NCCL, and the driver that a CUDA version needs."""

from __future__ import annotations

import functools
import re

from containerize.model.budget import Stack, Version
from containerize.model.tuples import NamedTuple


class Requirement(NamedTuple):
    """An image's NVIDIA_REQUIRE_CUDA. The container toolkit's hook refuses every other driver."""

    branch: int  # this driver branch or a later one
    older: tuple[int, ...]  # or exactly one of these
    older_on_geforce: bool = True

    def admits(self, branch: int, geforce: bool) -> bool:
        return branch >= self.branch or branch in self.exceptions(geforce)

    def exceptions(self, geforce: bool) -> tuple[int, ...]:
        return () if geforce and not self.older_on_geforce else self.older


TORCH_PREFIX_FROM = (2, 2)  # the torch that renamed its NCCL_ variables to TORCH_NCCL_

# NVIDIA, "Minor Version Compatibility": the lowest Linux driver for a whole major version.
_LOWEST_DRIVER = {11: (450, 80, 2), 12: (525, 60, 13), 13: (580, 65, 6)}

# From dist/VERSION/ubuntu2X04/base/Dockerfile of NVIDIA's container-images/cuda.
_REQUIREMENTS: dict[Version, Requirement] = {
    (11, 1): Requirement(455, (418, 450), older_on_geforce=False),
    (11, 2): Requirement(460, (418, 450), older_on_geforce=False),
    (11, 3): Requirement(465, (418, 450), older_on_geforce=False),
    (11, 4): Requirement(470, (418, 450), older_on_geforce=False),
    (11, 5): Requirement(495, (418, 450, 470)),
    (11, 6): Requirement(510, (418, 450, 470)),
    (11, 7): Requirement(515, (450, 470)),
    (11, 8): Requirement(520, (470,)),
    (12, 0): Requirement(525, (470,)),
    (12, 1): Requirement(530, (470, 525)),
    (12, 2): Requirement(535, (470, 525)),
    (12, 3): Requirement(545, (470, 525, 535)),
    (12, 4): Requirement(550, (470, 525, 535)),
    (12, 5): Requirement(555, (470, 535, 550), older_on_geforce=False),
    (12, 6): Requirement(560, (470, 535, 550), older_on_geforce=False),
    (12, 8): Requirement(570, (470, 535, 550, 560, 565), older_on_geforce=False),
    (12, 9): Requirement(575, (535, 550, 560, 565, 570), older_on_geforce=False),
    (13, 0): Requirement(580, (535, 550, 565, 570, 575), older_on_geforce=False),
    (13, 1): Requirement(590, (535, 550, 570, 575, 580), older_on_geforce=False),
}
_LAST_TORCH_ON_CUDA_IMAGE = (2, 9)  # the last whose -devel image is known to be built on nvidia/cuda

# The NCCL that torch's wheels pin. A conda build can differ.
_TORCH_NCCL: dict[Version, Version] = {
    (1, 13): (2, 14, 3),
    (2, 0): (2, 14, 3),
    (2, 1): (2, 18, 1),
    (2, 2): (2, 19, 3),
    (2, 3): (2, 20, 5),
    (2, 4): (2, 20, 5),
    (2, 5): (2, 21, 5),
    (2, 6): (2, 21, 5),
    (2, 7): (2, 26, 2),
    (2, 8): (2, 27, 3),
    (2, 9): (2, 27, 5),
    (2, 10): (2, 27, 5),
    (2, 11): (2, 28, 9),
    (2, 12): (2, 29, 7),
    (2, 13): (2, 29, 7),
    (2, 14): (2, 30, 7),
}

# NGC's monthly releases. The NCCL figures are unconfirmed, except those of 24.05, 26.03 and 26.12.
_NGC: dict[Version, Stack] = {
    (23, 1): Stack(None, (12, 0), (2, 16, 5)),
    (23, 2): Stack(None, (12, 0), (2, 16, 5)),
    (23, 10): Stack((2, 1), (12, 2), (2, 19, 3)),
    (24, 3): Stack((2, 3), (12, 4), (2, 20, 5)),
    (24, 5): Stack((2, 4), (12, 4), (2, 21, 5)),
    (24, 7): Stack((2, 4), (12, 5), (2, 22, 3)),
    (25, 1): Stack((2, 6), (12, 8), (2, 25, 1)),
    (25, 6): Stack((2, 8), (12, 9), (2, 27, 3)),
    (25, 10): Stack((2, 9), (13, 0), (2, 27, 7)),
    (26, 3): Stack(None, (13, 2), (2, 29, 7)),
    (26, 12): Stack(None, (13, 5), (2, 32, 7)),
}
# A release that is not listed has at least the CUDA of the last step before it.
_NGC_CUDA_STEPS: dict[Version, Version] = {(20, 6): (11, 0), (22, 9): (11, 8), (25, 8): (13, 0)}
_FIRST_RECENT_NGC = (25, 1)  # from here on, NCCL can keep its buffers out of /dev/shm
_TAO_5_TF1 = (23, 2)

_NGC_IMAGE = r"nvcr\.io/nvidia/(pytorch|tensorflow|tritonserver):(\d\d)\.(\d\d)\b"
_CUDA_TAG = r"(?<![a-z])(?:cuda[-_]?(9|1\d)[._](\d)|cu(?:da)?(9|1\d)(\d))(?!\d)"
_TORCH_TAG = r"(?<![a-z])(?:py)?torch[-_]?([12])\.(\d{1,2})(?!\d)"


def least_nccl(image: str | None) -> Version | None:
    """Of a recent monthly release of any NGC image: that of the last release before it which is listed."""
    tag = re.search(r"nvcr\.io/nvidia/[\w/-]+:(\d\d)\.(\d\d)\b", image or "")
    release = (int(tag[1]), int(tag[2])) if tag else ()
    earlier = (stack.nccl for each, stack in _NGC.items() if _FIRST_RECENT_NGC <= each <= release)
    return max(filter(None, earlier), default=None)


def parse_version(text: str) -> Version:
    return tuple(int(part) for part in re.findall(r"[0-9]{1,9}", text))


def show_version(version: Version) -> str:
    return ".".join(map(str, version))


def show_driver(version: Version) -> str:
    """Drivers pad their later parts: 450.80.02."""
    return ".".join(f"{part:02}" for part in version)


def lowest_driver(cuda: Version) -> Version | None:
    return _LOWEST_DRIVER.get(cuda[0])


def is_pytorch_image(image: str) -> bool:
    """PyTorch's own images. They are for amd64 alone, and have neither libibverbs nor libfabric."""
    return bool(re.match(r"(docker://)?((index\.)?docker\.io/)?pytorch/pytorch([:@]|$)", image))


def image_requirement(image: str) -> Requirement | None:
    """What an image that is built on nvidia/cuda asks of the driver. None for any other image."""
    stack = image_stack(image)
    torch_devel = is_pytorch_image(image) and "-devel" in image
    if torch_devel and (stack.torch or ()) > _LAST_TORCH_ON_CUDA_IMAGE:
        return None
    if torch_devel or re.search(r"(^|/)nvidia/cuda:", image):
        return _REQUIREMENTS.get(stack.cuda or ())
    return None


@functools.lru_cache(maxsize=256)
def image_stack(image: str | None) -> Stack:
    """The versions that an image's name gives away; None for each that it does not."""
    name = (image or "").partition("@")[0].lower()
    if not any(part in name for part in ("nvcr.io/", "torch", "cu")):
        return Stack()
    if match := re.match(_NGC_IMAGE, name):
        stack = _ngc_stack((int(match[2]), int(match[3])))
        return stack if match[1] == "pytorch" else stack._replace(torch=None)
    if re.match(r"nvcr\.io/nvidia/tao/tao-toolkit:5\.0\.0-tf1", name):
        return _NGC[_TAO_5_TF1]
    tag = name.rpartition("/")[2].partition(":")[2]
    torch = _version(r"(?:^|/)pytorch/pytorch:(\d)\.(\d{1,2})\b", name) or _version(_TORCH_TAG, tag)
    cuda = _version(r"(?:^|/)nvidia/cuda:(\d{1,2})\.(\d)\b", name) or _version(_CUDA_TAG, tag)
    return Stack(torch, cuda, _TORCH_NCCL.get(torch or ()))


def _ngc_stack(release: Version) -> Stack:
    steps = _NGC_CUDA_STEPS | {month: stack.cuda for month, stack in _NGC.items() if stack.cuda}
    at_least = max((cuda for month, cuda in steps.items() if month <= release), default=None)
    return _NGC.get(release) or Stack(cuda=at_least)


def _version(pattern: str, text: str) -> Version | None:
    match = re.search(pattern, text)
    return tuple(int(part) for part in match.groups() if part is not None) if match else None
