"""Helm charts, through the real helm."""

import shutil
import tarfile

import pytest

from containerize.engine import renderers as rendering
from tests.configs.projects import findings, places, write
from tests.support import run

pytestmark = pytest.mark.usefixtures("renderers")

CHART = "apiVersion: v2\nname: trainer\nversion: 1.0.0\n"
TEMPLATE = """\
apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}
spec:
  containers:
    - name: train
      image: {{ .Values.image }}
      command:
        - torchrun
        - --nproc_per_node={{ .Values.ranks }}
        - train.py
      env:
        {{- range $name, $value := .Values.env }}
        - name: {{ $name }}
          value: {{ $value | quote }}
        {{- end }}
      resources:
        {{- toYaml .Values.resources | nindent 8 }}
      volumeMounts: [{name: shm, mountPath: /dev/shm}]
  volumes:
    - name: shm
      emptyDir:
        medium: Memory
        sizeLimit: {{ .Values.shm }}
"""
VALUES = """\
image: my-image
ranks: 4
shm: 8Gi
resources:
  limits:
    nvidia.com/gpu: 4
env:
  NCCL_DEBUG: WARN
"""
TOO_FEW = VALUES.replace("gpu: 4", "gpu: 2")


def chart(project, *, values=VALUES, template=TEMPLATE, more="", folder="chart"):
    files = {"Chart.yaml": CHART + more, "values.yaml": values, "templates/pod.yaml": template}
    write(project / folder, files)


def test_a_sound_chart_gets_nothing(project):
    chart(project)
    assert findings() == []


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("right", "wrong", "expected"),
    [
        ("gpu: 4", "gpu: 2", ("too-few-gpus", "chart/values.yaml", 6)),
        ("shm: 8Gi", "shm: 16Mi", ("shm-too-small", "chart/values.yaml", 3)),
        ("NCCL_DEBUG", "NCCL_DEBGU", ("env-misspelt", "chart/values.yaml", 8)),
        ("medium: Memory", "medium: memory", ("shm-not-memory", "chart/templates/pod.yaml", 24)),
    ],
)
def test_a_finding_points_at_the_line_to_change(project, right, wrong, expected, newline):
    values, template = (text.replace(right, wrong).replace("\n", newline) for text in (VALUES, TEMPLATE))
    chart(project, values=values, template=template)
    assert places(findings()) == [expected]
    assert places(findings("chart/values.yaml")) == [expected]


def test_another_file_of_values_is_checked_on_top_of_the_charts_own(project):
    chart(project)
    write(project, {"chart/values-small.yaml": "resources:\n  limits:\n    nvidia.com/gpu: 2\n"})
    assert places(findings()) == [("too-few-gpus", "chart/values-small.yaml", 3)]


def test_fix_leaves_a_chart_alone(project):
    values = VALUES.replace("8Gi", "16Mi")
    chart(project, values=values)
    assert [finding["fixable"] for finding in findings()] == [False]
    assert run("validate", "--fix", "--unsafe-fixes", ".").exit_code == 1
    assert (project / "chart/values.yaml").read_text() == values
    assert (project / "chart/templates/pod.yaml").read_text() == TEMPLATE


def test_a_subchart_is_checked_with_its_parents_values(project):
    chart(project, values=TOO_FEW, folder="top/charts/trainer")
    write(
        project,
        {"top/Chart.yaml": CHART.replace("trainer", "top"), "top/values.yaml": "trainer: {ranks: 2}\n"},
    )
    assert findings() == []
    write(project, {"top/values.yaml": "trainer:\n  shm: 1Mi\n  ranks: 2\n"})
    assert places(findings()) == [("shm-too-small", "top/values.yaml", 2)]


def needing(repository):
    return f"dependencies:\n  - name: common\n    version: 1.0.0\n    repository: {repository}\n"


def library(folder):
    helper = '{{- define "common.image" }}my-image{{ end }}'
    write(
        folder,
        {"Chart.yaml": CHART.replace("trainer", "common") + "type: library\n", "templates/_x.tpl": helper},
    )


USES_LIBRARY = TEMPLATE.replace(".Values.image", 'include "common.image" .')


def test_a_dependency_in_the_project_is_used(project):
    library(project / "common")
    chart(project, values=TOO_FEW, template=USES_LIBRARY, more=needing("file://../common"))
    assert places(findings()) == [("too-few-gpus", "chart/values.yaml", 6)]


def test_a_packed_dependency_is_used(project, tmp_path):
    library(tmp_path / "common")
    chart(project, values=TOO_FEW, template=USES_LIBRARY, more=needing("https://charts.invalid"))
    (project / "chart/charts").mkdir()
    with tarfile.open(project / "chart/charts/common-1.0.0.tgz", "w:gz") as archive:
        archive.add(tmp_path / "common", "common")
    assert places(findings()) == [("too-few-gpus", "chart/values.yaml", 6)]


@pytest.mark.parametrize("repository", ["https://charts.invalid", "file://../../common"])
def test_a_dependency_from_elsewhere_is_passed_over_with_a_note(project, tmp_path, repository):
    library(tmp_path / "common")
    chart(project, values=TOO_FEW, more=needing(repository))
    expected = [("not-followed", "chart/Chart.yaml", 5), ("too-few-gpus", "chart/values.yaml", 6)]
    assert places(findings()) == expected


def test_a_link_out_of_the_project_is_not_given_to_helm(project, tmp_path):
    chart(project, template=TEMPLATE.replace("{{ .Values.shm }}", '{{ .Files.Get "size" | default "8Gi" }}'))
    (tmp_path / "size").write_text("1Mi")
    (project / "chart/size").symlink_to(tmp_path / "size")
    [note] = findings()
    assert "outside the project" in note["message"]


def test_a_schema_is_not_given_to_helm_which_would_fetch_what_it_refers_to(project):
    chart(project)
    write(project, {"chart/values.schema.json": '{"required": ["absent"]}'})
    assert findings() == []


def test_required_values_get_stand_ins_that_prove_nothing(project):
    template = TEMPLATE.replace(".Values.image", 'required "name one" .Values.own.image')
    template = template.replace(".Values.ranks", '.Values.count | required "count" | int | mul 8')
    chart(project, values=VALUES.replace("NCCL_DEBUG", "NCCL_DEBGU") + "own: {}\n", template=template)
    note, misspelt = findings()
    assert note["message"].endswith("own.image, count")
    assert misspelt["rule"] == "env-misspelt"


def test_a_required_value_inside_with_and_a_missing_list_get_stand_ins(project):
    inside = '{{ with .Values.own }}{{ with .parts }}{{ required "name one" .image }}{{ end }}{{ end }}'
    template = TEMPLATE.replace("{{ .Values.image }}", inside) + "{{ if len .Values.extras }}{{ end }}"
    chart(project, values=VALUES + "own: {parts: {size: 1}}\n", template=template)
    [note] = findings()
    assert note["message"].endswith("own.parts.image, extras")


def test_a_chart_that_does_not_render_gets_helms_reason(project):
    chart(project, template=TEMPLATE + '{{ fail "pick a size" }}')
    [note] = findings()
    assert note["severity"] == "note"
    assert "pick a size" in note["message"]


@pytest.mark.parametrize("action", ["{{ - if .Values.shm }}{{ end }}", "{{ .Values.shm-size }}", "{{ end }}"])
def test_a_template_that_does_not_parse_gets_a_warning_on_its_line(project, action):
    chart(project, template=TEMPLATE.replace("spec:\n", f"spec:\n  {action}\n"))
    write(project / "chart", {"values-prod.yaml": VALUES})
    warnings = [finding for finding in findings() if finding["severity"] == "warning"]
    assert places(warnings) == [("syntax-error", "chart/templates/pod.yaml", 6)]


def test_a_function_that_this_helm_lacks_gets_only_a_note(project):
    chart(project, template=TEMPLATE + "# {{ cookiecutter.name }}")
    assert [finding["severity"] for finding in findings()] == ["note"]


def test_a_chart_that_takes_too_long_is_stopped(project, monkeypatch):
    monkeypatch.setattr(rendering, "SECONDS", 0.5)
    chart(project, template="{{ range until 99999 }}{{ range until 99999 }}{{ end }}{{ end }}" + TEMPLATE)
    [note] = findings()
    assert "no answer in 0.5 s" in note["message"]


def test_without_helm_only_a_chart_for_gpus_gets_a_note(project, monkeypatch):
    chart(project)
    chart(project, values="image: web\n", template="{{ .Values.image }}", folder="web")
    monkeypatch.setenv("PATH", str(project))
    assert shutil.which("helm") is None
    [note] = findings()
    assert (note["path"], note["severity"]) == ("chart/Chart.yaml", "note")
    assert "install helm" in note["help"]


def test_a_missing_volume_is_reported_in_the_template(project):
    without_shm = TEMPLATE.partition("      volumeMounts")[0].replace(
        "name: train", "name: {{ .Values.image }}"
    )
    chart(project, template=without_shm)
    assert [place[:2] for place in places(findings())] == [("shm-too-small", "chart/templates/pod.yaml")]


def test_a_template_that_fails_does_not_hide_the_pods(project):
    chart(project, values=TOO_FEW)
    write(project / "chart", {"templates/secret.yaml": '{{ fail "set a password" }}\n'})
    assert sorted(place[0] for place in places(findings())) == ["not-followed", "too-few-gpus"]


def test_values_in_a_folder_below_are_checked_with_the_chart(project):
    chart(project)
    write(project / "chart", {"examples/values-small.yaml": "resources:\n  limits:\n    nvidia.com/gpu: 2\n"})
    assert places(findings()) == [("too-few-gpus", "chart/examples/values-small.yaml", 3)]


@pytest.mark.parametrize(
    "action", ['include "common.labels" .', ".Values.pod.labels", "$top := . }}{{ $top.Values.pod.labels"]
)
def test_a_missing_helper_or_section_gets_a_stand_in(project, action):
    chart(project, values=TOO_FEW, template=TEMPLATE.replace("spec:", f"  labels: {{{{ {action} }}}}\nspec:"))
    assert ("too-few-gpus", "chart/values.yaml", 6) in places(findings())


def test_a_server_gets_its_gpus_from_whoever_installs_the_chart(tmp_path):
    container = "{name: llm, image: vllm/vllm-openai, resources: {{ toJson .Values.resources }} }"
    pod = f"apiVersion: v1\nkind: Pod\nmetadata: {{name: a}}\nspec:\n  containers: [{container}]\n"
    values = "# such as nvidia.com/gpu: 1\nresources: {}\n"
    write(tmp_path, {"Chart.yaml": CHART, "values.yaml": values, "templates/pod.yaml": pod})
    assert "no-gpu" not in run("validate", str(tmp_path)).output
    write(tmp_path / "plain", {"pod.yaml": pod.replace("{{ toJson .Values.resources }}", "{}")})
    assert "no-gpu" in run("validate", str(tmp_path / "plain")).output


OPTIONAL_GPUS = TEMPLATE.replace(
    "        {{- toYaml .Values.resources | nindent 8 }}\n",
    """\
        {{- if .Values.SWITCH }}
        limits:
          nvidia.com/gpu: {{ .Values.count }}
        {{- end }}
""",
)


@pytest.mark.parametrize(
    ("switch", "written"),
    [
        ("gpu.enabled", "gpu: {enabled: false}"),
        ("server.useGPU", "server: {useGPU: false}"),
        ("nvidia_enable", "nvidia_enable: false"),
    ],
)
@pytest.mark.parametrize(("count", "expected"), [(2, ["too-few-gpus"]), (4, [])])
def test_a_chart_whose_gpus_are_off_is_checked_with_them_on(project, switch, written, count, expected):
    values = f"{VALUES}count: {count}\n{written}\n"
    chart(project, values=values, template=OPTIONAL_GPUS.replace("SWITCH", switch))
    assert [finding["rule"] for finding in findings()] == expected


@pytest.mark.parametrize(
    ("count", "expected"),
    [
        (".Values.count | .Values.gpu.enabled", [("syntax-error", "chart/templates/pod.yaml", 21)]),
        ("default .Values.count 1 | int 2", [("syntax-error", "chart/templates/pod.yaml", 21)]),
        ('required "say how many" .Values.count', []),
        (".Values.cards.count", []),
    ],
)
def test_a_template_that_fails_with_gpus_on_is_reported_unless_it_only_lacks_a_value(
    project, count, expected
):
    template = OPTIONAL_GPUS.replace("SWITCH", "gpu.enabled").replace(".Values.count", count)
    chart(project, values=VALUES + "gpu: {enabled: false}\n", template=template)
    assert [place for place in places(findings()) if place[0] != "no-gpu"] == expected


def test_the_cause_of_a_failure_in_nested_includes_is_given(project):
    names = [f"trainer.a-helper-with-a-long-name-{depth}" for depth in range(6)]
    bodies = [f'{{{{ include "{name}" . }}}}' for name in names[1:]] + ["{{ index .Values.ranks 3 }}"]
    helpers = [
        f'{{{{ define "{name}" }}}}{body}{{{{ end }}}}' for name, body in zip(names, bodies, strict=True)
    ]
    chart(project, template=TEMPLATE.replace(".Release.Name", f'include "{names[0]}" .'))
    write(project, {"chart/templates/_helpers.tpl": "\n".join(helpers)})
    [note] = findings()
    assert "templates/pod.yaml:4" in note["message"]
    assert "can't index item" in note["message"]
