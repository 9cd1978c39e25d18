"""GPU settings that an engine takes, and that do not give the container what they name."""

import pytest

from tests.specs import findings

OVERRULED = ["warning gpus-repeated"]
NO_GPU = ["warning no-gpu"]
RAY = """\
apiVersion: ray.io/v1
kind: RayCluster
metadata: {{name: a}}
spec:
  workerGroupSpecs:
    - groupName: workers
      rayStartParams: {{num-gpus: "{}"}}
      template:
        spec:
          containers: [{{name: ray, image: rayproject/ray, resources: {{limits: {{{}}}}}}}]
"""


def service(settings):
    return f"services:\n  app: {{image: app, ipc: host, {settings}}}\n"


@pytest.mark.parametrize(
    ("request_", "variable", "expected"),
    [
        ("all", "1", OVERRULED),
        ("1", "2", OVERRULED),
        ("1", "0,1", OVERRULED),
        ("1", "$GPU", OVERRULED),
        ("device=0", "1", OVERRULED),
        ("all", "all", []),
        ("all", "0,1", []),
        ("all", "$GPU", []),
        ("1", "0", []),
        ("1", "all", []),
        ("device=1", "1", []),
        ("device=GPU-3f2a", "1", []),
        ("device=$GPU", "$GPU", []),
    ],
)
def test_a_request_overrules_the_variable(request_, variable, expected):
    command = f"docker run --ipc=host --gpus {request_} -e NVIDIA_VISIBLE_DEVICES={variable} app"
    assert findings(command) == expected


@pytest.mark.parametrize(("grant", "expected"), [("gpus: all", OVERRULED), ("runtime: nvidia", [])])
def test_only_nvidias_runtime_alone_heeds_a_services_variable(grant, expected):
    assert findings(service(f"{grant}, environment: [NVIDIA_VISIBLE_DEVICES=1]")) == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", NO_GPU),
        ("--device /dev/dri/renderD128", []),
        ("--device $NODE", []),
        ("-v /dev/dri:/dev/dri", []),
        ("--privileged", []),
        ("$DEVICE_ARGS", []),
    ],
)
def test_rocm_needs_the_render_nodes_too(options, expected):
    assert findings(f"docker run --ipc=host --device /dev/kfd {options} app") == expected


@pytest.mark.parametrize(("devices", "expected"), [("/dev/kfd", NO_GPU), ("/dev/kfd, /dev/dri", [])])
def test_so_does_a_service(devices, expected):
    assert findings(service(f"devices: [{devices}]")) == expected


@pytest.mark.parametrize(
    ("told", "limits", "expected"), [(2, "cpu: 4", NO_GPU), (0, "cpu: 4", []), (2, "nvidia.com/gpu: 2", [])]
)
def test_ray_is_told_of_gpus_that_its_pod_lacks(told, limits, expected):
    assert findings(RAY.format(told, limits)) == expected
