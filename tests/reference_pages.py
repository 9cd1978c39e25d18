"""The pages of the manual that are written from the code: python -m tests.reference_pages"""

import difflib
import json

import click

from containerize.catalog import profile_keys, target_keys
from containerize.catalog.table import file_schema
from containerize.cli.app import COMMANDS, app
from containerize.rules.catalog import all_rules
from tests.support import ROOT

GENERATED = "<!-- Written by `make docs`. Do not edit. -->"

COMMANDS_INTRO = """\
`-` is standard input wherever a file is read. Standard output holds only the result; notes and progress go to standard error.
Colour follows `NO_COLOR` and `FORCE_COLOR`.

| Exit code | Meaning |
|---|---|
| 0 | Fine. Also warnings and a `partial` smoke, unless `--strict` is given |
| 1 | The spec, job or log has a fault |
| 2 | Bad usage, unreadable input, nothing to check, or no engine |
| 130 | Interrupted |

For completion of commands, profiles, targets and rules, add this to `~/.bashrc` (or write `zsh_source` or `fish_source`):

```bash
eval "$(_CONTAINERIZE_COMPLETE=bash_source containerize)"
```

## JSON

Every object has `"version": 1`. `null` is unknown or not applicable. Later releases may add keys.

| Command | Main keys |
|---|---|
| `validate` | `files: [{path, status, reason}]`, `findings: [{rule, cause, severity, path, line, column, workload, message, help, fixable}]` |
| `inspect` | `workloads: [{name, line, image, command, env, ipc, shm_bytes, memory_bytes, gpus: {count, devices, mig}, ranks}]` |
| `smoke` | `verdict`, `backend`, `world_size`, `checks: [{name, status, cause, detail}]`, and the end of the log after a failure |
| `diagnose`, `measure` | See [diagnose](diagnose.md#json) and [measure](measure.md#json). |
| `detect` | `driver`, `gpus: [{index, name, uuid, memory_mib, mig: [{profile, uuid}]}]` |

In `inspect`, `command` is the entrypoint, if the spec sets one, followed by its arguments. `shm_bytes` is the size in force, and
`null` when it is the host's. `ranks` counts the processes in that container."""


def commands_page():
    root = click.Context(app, info_name="containerize", terminal_width=110, **app.context_settings)
    parts = ["# Commands", GENERATED, COMMANDS_INTRO]
    for name in COMMANDS:
        command = app.get_command(root, name)
        parts += [f"## {name}", f"```text\n{command.get_help(click.Context(command, root, name))}\n```"]
    return "\n\n".join(parts) + "\n"


def example(rule):
    lines = difflib.unified_diff(rule.wrong.splitlines(), rule.right.splitlines(), n=2, lineterm="")
    changes = [" ..." if line.startswith("@@") else line for line in list(lines)[3:]]
    return "\n".join(["```diff", *changes, "```"])


def rules_page():
    rows = [f"| [`{rule.id}`](#{rule.id}) | {rule.cause} | {rule.summary} |" for rule in all_rules()]
    intro = (
        "These are the rules of [`validate`](validate.md). In each example, `-` marks what is wrong and `+`\n"
        "what is right; `containerize explain RULE` prints both in full.\n"
        "You can [allow a finding](../how-to/check-a-repository-in-ci.md#allow-one-finding) with a comment."
    )
    parts = ["# Rules", GENERATED, intro, "\n".join(["| Rule | Cause | Finds |", "|---|---|---|", *rows])]
    for rule in all_rules():
        against = f"\n- Profile in the example: `{rule.profile}`" if rule.profile else ""
        parts += [
            f"## {rule.id}",
            f"{rule.summary}. {rule.why}",
            f"- Symptom: {rule.symptom}\n- Source: {rule.source}{against}",
            example(rule),
        ]
    return "\n\n".join(parts) + "\n"


def schema_page(table, title, version):
    schema = file_schema(table, title=title, version=version)
    return json.dumps({"$comment": "Written by `make docs`. Do not edit.", **schema}, indent=2) + "\n"


def profile_schema():
    return schema_page(profile_keys.PROFILE, "containerize hardware profile", profile_keys.FORMAT_VERSION)


def target_schema():
    version = target_keys.FORMAT_VERSION
    return schema_page(target_keys.TARGET, f"containerize target, format version {version}", version)


PAGES = {
    "reference/commands.md": commands_page,
    "reference/rules.md": rules_page,
    "schemas/profile.schema.json": profile_schema,
    "schemas/target.schema.json": target_schema,
}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (ROOT / "docs" / name).write_text(page())
