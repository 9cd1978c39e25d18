"""Slips for which Docker, Compose or the API server refuses a GPU job, and sound forms that resemble them."""

import pytest

from containerize.validate import check_source
from tests.specs import pod, source

GPU = "gpus: all, ipc: host"
SHM = "hostIPC: true"


def causes(text):
    return [
        finding.cause for finding in check_source(source(text), None).findings if "refused" in finding.message
    ]


def service(settings):
    return f"services:\n  train: {{image: i, {settings}}}\n"


def reserving(reservations):
    return service(f"ipc: host, deploy: {{resources: {{reservations: {{{reservations}}}}}}}")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--gups all", "gpu-runtime"),
        ("--nv", "gpu-runtime"),
        ("--gres=gpu:2", "gpu-runtime"),
        ("--gpus al", "gpu-runtime"),
        ("--gpus = all", "gpu-runtime"),
        ("--gpus --rm", "gpu-runtime"),
        ("--runtime=nvida", "gpu-runtime"),
        ("--device=gpu", "gpu-runtime"),
        ("--gpus all -ipc=host", "shm"),
        ("--gpus all --shm-size 8 g", "shm"),
        ("--gpus all --ulimit memlok=-1", "memlock"),
        ("--gpus all -privileged", "syntax"),
        ("--gpus all --netwrok host", "syntax"),
        ("--gpus all --build-arg A=1", "syntax"),
        ("--gpus all -n job", "syntax"),
        ("--gpus all -v /a:/a /b:/b", "syntax"),
        ("--gpus all -e A=1 B=2", "syntax"),
        ("--gpus all \\ --rm", "syntax"),
        ("--gpus all -v /data:data", "syntax"),
        ("--gpus all -v /data:/data:rx", "syntax"),
        ("--gpus all --mount /data:/data", "syntax"),
        ("--gpus all -w app", "syntax"),
        ("--gpus all --name team/job", "syntax"),
        ("--gpus all --restart allways", "syntax"),
        ("--gpus all --cap-add SYS_NIC", "syntax"),
        ("--gpus all --cap-add IPC-LOCK", "memlock"),
        ("--gpus all --restart always --rm", "syntax"),
    ],
)
def test_a_refused_command_has_the_cause_of_its_setting(options, cause):
    assert causes(f"docker run {options} my-image python train.py\n") == [cause]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (service(f"{GPU}, enviromnent: [A=1]"), "syntax"),
        (service(f"{GPU}, volumes: /a:/a"), "syntax"),
        (service(f"{GPU}, volumes: null"), "syntax"),
        (service(f"{GPU}, volumes: [{{/a: /a}}]"), "syntax"),
        (service(f"{GPU}, build: {{context: ., ports: [80]}}"), "syntax"),
        (service(f"{GPU}, ports: ['80,81']"), "syntax"),
        (service(GPU) + "  environment: [A=1]\n", "syntax"),
        (service(GPU) + "shm_size: 8g\n", "shm"),
        (service("gpus: all, shm_sise: 8g"), "shm"),
        (service("runtme: nvidia"), "gpu-runtime"),
        (reserving("count: 1, devices: [{capabilities: [gpu]}]"), "gpu-runtime"),
        (reserving("devices: [{driver: nvidia, capabilities: gpu}]"), "gpu-runtime"),
        (reserving("devices: [gpu]"), "gpu-runtime"),
        (pod("volumeMount: []", SHM), "syntax"),
        (pod("env: {A: b}", SHM), "syntax"),
        (pod("command: python train.py", SHM), "syntax"),
        (pod("nodeSelector: {a: b}", SHM), "syntax"),
        (pod("volumeMounts: [{name: data, mountPath: /data}]", SHM), "syntax"),
        (pod("resources: {limits: {nvidia.com/gpu: 1, cpus: 4}}", SHM), "syntax"),
        (pod("securityContext: {resources: {limits: {nvidia.com/gpu: 1}}}", SHM), "gpu-runtime"),
        (pod("hostIPC: true"), "shm"),
        (pod(spec="volumes: [{name: shm, emptyDir: {}, medium: Memory}]"), "shm"),
    ],
)
def test_a_refused_key_has_the_cause_of_its_setting(text, cause):
    assert causes(text) == [cause]


@pytest.mark.parametrize(
    "text",
    [
        "docker run --gpus all -ip 80:80 --net=host -v /a:/a:ro,z localhost:5000/image\n",
        "docker run --runtime=nvidia-cdi -v ${DATA:-data}:/data -w $PWD IMAGE\n",
        "podman run --gpus all --pod p --cgroups=disabled --rmi my-image\n",
        "docker run --netwrok host nginx\n",
        service(f"{GPU}, x-note: 1, command: null, restart: none") + "  dns: {image: i}\nvolumes: {}\n",
        service("enviromnent: [A=1]"),
        pod("env: null, args: $ARGS", SHM),
    ],
)
def test_sound_forms_and_other_containers_are_left_alone(text):
    assert causes(text) == []


def test_a_key_that_a_later_engine_may_take_is_no_error():
    (finding,) = check_source(source(service(f"{GPU}, quantum: true")), None).findings
    assert finding.severity == "warning"


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        ("nvcr.io/nvidia/cuda:cuda:12.4", ["syntax"]),
        ("ghcr.io/OpenLab/app:1", ["syntax"]),
        ("team/app:2.1+cu121", ["syntax"]),
        ("localhost:5000/team/app:V1_a", []),
        ("gcr.io/PROJECT_ID/app", []),
        ("ghcr.io/YourTeam/app", []),
        ("team/myApp", []),
    ],
)
def test_an_images_name_is_judged_unless_it_is_for_a_reader_to_replace(image, expected):
    assert causes(f"docker run --gpus all --ipc host {image}\n") == expected
    assert causes(f"services:\n  train: {{image: '{image}', {GPU}}}\n") == expected


@pytest.mark.parametrize(
    ("options", "used", "expected"),
    [
        ("--rm -it --ipc=host", '"$MORE"', ["shm"]),
        ("-it --rm", '"${MORE}"', ["syntax"]),
        ("", '"$MORE"', ["syntax"]),
        ("--rm -it", "$MORE", []),
        ("", "$MORE", []),
        ("", '${MORE:+"$MORE"}', []),
        ("--rm", '"$MORE"', []),
        ("ARGS=-a -b", '-e "$MORE"', []),
    ],
)
def test_quotes_make_one_word_of_a_variable(options, used, expected):
    assert causes(f'MORE="{options}"\ndocker run --gpus all --ipc host {used} image train\n') == expected


def test_an_empty_image_is_for_its_user_to_fill_in():
    assert causes('IMAGE=""\ndocker run --gpus all --ipc host "$IMAGE" train\n') == []
