"""Kustomize overlays, through the real kustomize."""

import subprocess

import pytest

from containerize.formats.k8s import kustomize
from tests.configs.projects import findings, places, write

pytestmark = pytest.mark.usefixtures("renderers")

POD = """\
apiVersion: v1
kind: Pod
metadata:
  name: fit
spec:
  containers:
    - name: fit
      image: my-image
      command: [torchrun, --nproc_per_node=4, train.py]
      resources:
        limits:
          nvidia.com/gpu: 4
      volumeMounts: [{name: shm, mountPath: /dev/shm}]
  volumes:
    - name: shm
      emptyDir: {medium: Memory, sizeLimit: 8Gi}
"""
PATCH = """\
apiVersion: v1
kind: Pod
metadata: {name: fit}
spec:
  containers:
    - name: fit
      resources:
        limits:
          nvidia.com/gpu: 2
"""
JSON_PATCH = """\
patches:
  - target: {kind: Pod}
    patch: |-
      - op: replace
        path: /spec/volumes/0/emptyDir/sizeLimit
        value: 16Mi
"""


def overlay(project, text, pod=POD):
    base = {"base/kustomization.yaml": "resources: [pod.yaml]\n", "base/pod.yaml": pod}
    write(project, {**base, "prod/kustomization.yaml": text, "prod/patch.yaml": PATCH})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("namePrefix: prod-\n", []),
        ("namePrefix: prod-\npatches: [{path: patch.yaml}]\n", [("too-few-gpus", "prod/patch.yaml", 9)]),
        ("patchesStrategicMerge: [patch.yaml]\n", [("too-few-gpus", "prod/patch.yaml", 9)]),
        (JSON_PATCH, [("shm-too-small", "prod/kustomization.yaml", 7)]),
    ],
)
def test_a_finding_points_at_the_patch(project, text, expected):
    overlay(project, "resources: [../base]\n" + text)
    found = findings()
    assert places(found) == expected
    assert not any(finding["fixable"] for finding in found)


def test_a_fault_of_the_base_is_reported_once_and_can_be_fixed_there(project):
    overlay(project, "resources: [../base]\n", pod=POD.replace("8Gi", "16Mi"))
    [found] = findings()
    assert (found["path"], found["line"], found["fixable"]) == ("base/pod.yaml", 16, True)
    assert places(findings("prod")) == [("shm-too-small", "base/pod.yaml", 16)]
    assert findings("--fix", ".") == []


def test_a_generated_config_map_is_followed(project):
    pod = POD.replace("      resources:", "      envFrom: [{configMapRef: {name: tuning}}]\n      resources:")
    overlay(
        project, "resources: [../base]\nconfigMapGenerator: [{name: tuning, envs: [nccl.env]}]\n", pod=pod
    )
    write(project, {"prod/nccl.env": "NCCL_DEBGU=WARN\n"})
    assert [finding["rule"] for finding in findings()] == ["env-misspelt"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("components: [https://git.invalid/team/repository]", "remote"),
        ("Bases: ['git@git.invalid:team/repository']", "remote"),
        ("patches: [{path: 'https://git.invalid/patch.yaml'}]", "remote"),
        ("configMapGenerator: [{name: a, files: ['key=https://git.invalid/a']}]", "remote"),
        ("components: [../../outside]", "outside the project"),
        ("components: [link]", "outside the project"),
        ("generators: [patch.yaml]", "may run programs"),
        ("helmCharts: [{name: redis}]", "may run programs"),
    ],
)
def test_what_is_not_local_is_passed_over_before_kustomize_starts(
    project, tmp_path, monkeypatch, text, reason
):
    monkeypatch.setattr(kustomize, "kustomize_build", lambda *_, **__: pytest.fail("kustomize was started"))
    overlay(project, f"resources: [../base]\n{text}\n")
    write(tmp_path, {"outside/kustomization.yaml": "kind: Component\n"})
    (project / "prod/link").symlink_to(tmp_path / "outside")
    [note] = findings("prod/kustomization.yaml")
    assert (note["severity"], note["line"]) == ("note", 2)
    assert reason in note["message"]


@pytest.mark.parametrize("entry", ["absent.yaml", "../prod"])
def test_an_overlay_that_does_not_build_gets_the_reason(project, entry):
    overlay(project, f"resources: [../base, {entry}]\n")
    [note] = findings()
    assert "kustomize says" in note["message"]


def test_the_reason_names_the_base_that_failed_and_not_the_way_to_it(project):
    overlay(project, "resources: [../middle]\n")
    broken = {"middle/kustomization.yaml": "resources: [../base]\n"}
    write(project, broken | {"base/kustomization.yaml": "resources: [pod.yaml, absent.yaml]\n"})
    [note] = findings("prod/kustomization.yaml")
    assert "absent.yaml" in note["message"]
    assert "middle" not in note["message"]


def test_a_generators_missing_file_does_not_hide_the_pods(project):
    text = """\
resources: [../base]
patches: [{path: patch.yaml}]
configMapGenerator: [{name: site, envs: [site.env]}]
secretGenerator: [{name: hub, files: [token=token.txt]}]
replacements:
  - source: {kind: ConfigMap, name: site, fieldPath: data.IMAGE}
    targets: [{select: {kind: Pod}, fieldPaths: [spec.containers.0.image]}]
"""
    overlay(project, text)
    assert places(findings()) == [
        ("not-followed", "prod/kustomization.yaml", 3),
        ("not-followed", "prod/kustomization.yaml", 4),
        ("too-few-gpus", "prod/patch.yaml", 9),
    ]
    assert not (project / "prod/site.env").exists()


@pytest.mark.parametrize(
    ("word", "is_refused"), [("on", False), ("No", False), ("y", False), ("true", True), ("4", True)]
)
@pytest.mark.parametrize("manifest", ["pod.yaml", "pods/fit.yaml"])
def test_kustomize_quotes_the_words_that_kubectl_takes_for_booleans(project, manifest, word, is_refused):
    pod = POD.replace("train.py]", f"train.py, --flash-attn, {word}]")
    write(project, {"kustomization.yaml": f"resources: [./{manifest}]\n", manifest: pod, "other.yaml": pod})
    built = subprocess.run(["kustomize", "build"], cwd=project, capture_output=True, text=True, check=True)
    assert (f"- {word}" if is_refused else f'- "{word}"') in built.stdout
    refused = {finding["path"] for finding in findings() if finding["rule"] == "invalid-value"}
    assert refused == ({"other.yaml", manifest} if is_refused else {"other.yaml"})


def test_kustomize_quotes_nothing_in_a_file_that_it_makes_a_config_map_of(project):
    generator = "configMapGenerator: [{name: jobs, files: [pod.yaml]}]\n"
    write(project, {"kustomization.yaml": generator, "pod.yaml": POD.replace("train.py]", "train.py, on]")})
    assert "invalid-value" in [finding["rule"] for finding in findings()]
