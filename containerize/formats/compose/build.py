"""How a Compose service's image is built."""

from __future__ import annotations

from containerize.formats.compose.project import folder_of
from containerize.formats.compose.settings import ServiceSettings
from containerize.formats.daemon import known_text
from containerize.formats.local_paths import local_path
from containerize.model.source import Word
from containerize.model.workload import Build
from containerize.workspace import Workspace


def read_build(settings: ServiceSettings, workspace: Workspace) -> Build | None:
    sections = settings.nodes("build")
    if not sections:
        return None
    first, first_layer = sections[0]
    written = "."
    folder = folder_of(first_layer.root)
    for node, layer in sections:
        stated = node if node.text else node["context"]
        if stated.text:
            written = settings.word(stated, layer).text
            folder = folder_of(layer.root)
    context = local_path(written, folder, workspace)
    dockerfile = None
    if context and not settings.nodes("build", "dockerfile_inline"):
        name = settings.last("build", "dockerfile") or Word("Dockerfile")
        dockerfile = local_path(name.text, context, workspace)
    return Build(
        context=context,
        dockerfile=dockerfile,
        target=known_text(settings.last("build", "target")),
        args=settings.variables("build", "args"),
        span=first.span,
    )
