"""Documentation: the commands and specs that a page, a notebook or a Dockerfile's comments show."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from containerize.formats.candidate import Candidate, is_dockerfile
from containerize.formats.hosts.blocks import ENGINE, Block, markdown_blocks, rst_blocks
from containerize.formats.hosts.fragment import (
    Extract,
    FragmentBuilder,
    folder_above,
    lines_of,
    unknown_value,
    whole,
)
from containerize.formats.hosts.page_yaml import as_spec
from containerize.model.source import Source, Span
from containerize.syntax.patterns import pattern

_SHELL_LANGUAGES = frozenset(
    "bash sh shell zsh console shell-session shell-script sh-session shellscript terminal commandline cmd "
    "text txt plaintext none default powershell code-block code prompt".split()
)
_DOCS_FOLDERS = ("docs", "doc", "documentation")

_PROMPT = pattern(r"\s*(?:\([\w.-]+\) )?(?:\$|\[?[\w.-]+@[\w.-]+[^\s$#]*(?: [^\s$#]+)?[$#]) (?=\S)")
_CONTAINER_PROMPT = pattern(r"\s*(?:\([\w.-]+\) )?\w+@[0-9a-f]{12}:\S*[$#] (?=\S)")
_STARTS_WITH_ENGINE = pattern(rf"\s*(?:\$ )?{ENGINE}")
# Any other prompt is known only by the command that follows it. A notebook's is `!`.
_OTHER_PROMPT = pattern(rf"\s*(?:(?:[^\s#]{{1,60}} ?){{0,2}}?[$%>\u276f\u279c] |[!$])(?={ENGINE})")
_ROOT_PROMPT = pattern(rf"\s*# (?={ENGINE}+run +-)")
_WORTH_READING = pattern(r"(?i:docker|podman|nerdctl)|^\W*(?:(?:export )?\w+=|cd )|@[0-9a-f]{12}:|<<", re.M)
_OPENS_HEREDOC = pattern(r"\s*(?:\$ )?(?:sudo )?(?:cat|tee|kubectl|oc) [^\n]{0,200}<<")
_VALUED = "--gpus|--shm-size|--memory| -m|--ipc|--runtime|device|DEVICES|memlock|stack|IFNAME".split("|")
_AFTER_SETTING = "|".join(rf"(?<={name}[ =])|(?<={name}[ =]['\"])" for name in _VALUED)
# What the reader is to replace: {{ a }}, {a}, [a] or <a> anywhere, and N, GPU_ID or xx as a value.
_PLACEHOLDER = pattern(
    r"\$?\{\{[^{}\n]{1,80}\}\}|(?<![$\w])\{[A-Za-z/][\w ./-]{0,60}\}|\$\{\w+ [\w ]{1,60}\}|\\ \|\w+\|"
    r"|(?<=[ =:'\"])\[[A-Za-z/-][\w ./|=:<>,-]{0,80}\]"
    r"|(?<!<)<[\w/~.][^<>\n|&;]{0,80}(?<![\s\d])>|<\w*>"
    rf"|(?:{_AFTER_SETTING})(?:(?:GPU|MIG)-\S*?(?i:xx|\.\.\.|uuid)[\w.-]*|(?i:x+|your[\w-]*|\w+_\w+)\w?|[A-Z]+|\.\.\.)"
    r"(?![\w-])"
)
_CELL = pattern(r'"source": *\[((?:\s*"(?:[^"\\\n]|\\.)*",?)*)')
_JSON_STRING = pattern(r'"((?:[^"\\\n]|\\.)*)"')
_JSON_ESCAPE = pattern(r'\\(?:u[0-9a-cA-C][0-9a-fA-F]{3}|["\\/nrt])')


def extract(candidate: Candidate) -> Extract:
    """The shell blocks are one script, since a page sets variables and builds images before it uses them."""
    source = candidate.source
    # A page under docs/ is written for someone who stands in the folder above.
    folder = folder_above(source, _DOCS_FOLDERS)
    script = FragmentBuilder(source, folder=folder)
    documents = []
    for block in _blocks(candidate):
        if document := as_spec(block, folder=folder):
            documents.append(document)
        elif block.language != "diff" and _WORTH_READING.search(block.text):
            script.start_section()
            commands = FragmentBuilder(source)
            _copy_commands(commands, block)
            script.copy_with(whole(commands.build()), _PLACEHOLDER, _for_placeholder)
    return Extract(fragments=[script.build(), *documents], alternatives=True, is_documentation=True)


def _for_placeholder(mark: re.Match[str]) -> str:
    """The name tells the reader of options that `[--rm]` is no more than it shows."""
    return unknown_value(f"extra {mark[0]}" if mark[0].startswith("[-") else mark[0])


def _blocks(candidate: Candidate) -> Iterator[Block]:
    if candidate.name.endswith(".rst"):
        return rst_blocks(candidate.source)
    if candidate.name.endswith(".ipynb"):
        return markdown_blocks(_cells_of(candidate.source))
    if is_dockerfile(candidate.name):
        return markdown_blocks(_comments_of(candidate.source))
    return markdown_blocks(candidate.source)


def _cells_of(notebook: Source) -> Source:
    """The text of all cells, one below the other."""
    cells = FragmentBuilder(notebook, escape=lambda text: json.dumps(text, ensure_ascii=False)[1:-1])
    for cell in _CELL.finditer(notebook.text):
        if "docker" in cell[1]:
            for line in _JSON_STRING.finditer(notebook.text, *cell.span(1)):
                text = Span(notebook, *line.span(1))
                cells.copy_with(text, _JSON_ESCAPE, lambda escape: json.loads(f'"{escape[0]}"'))
            cells.write("\n\n")
    return cells.build()


def _comments_of(dockerfile: Source) -> Source:
    comments = FragmentBuilder(dockerfile)
    comments.copy_lines(
        line._replace(start=line.end - len(line.text.lstrip("#")) if line.text.startswith("#") else line.end)
        for line in lines_of(whole(dockerfile))
    )
    return comments.build()


def _copy_commands(script: FragmentBuilder, block: Block) -> None:
    lines = _without_other_prompts(block.lines)
    if _is_all_commands(block._replace(lines=lines)):
        script.copy_lines(lines)
        return
    commands: list[list[Span]] = []
    goes_on = False
    for line in lines:
        if goes_on:
            commands[-1].append(_without_repeated_prompt(line))
        elif _PROMPT.match(line.text) or _STARTS_WITH_ENGINE.match(line.text):
            commands.append([line])
        else:
            continue
        text = "\n".join(part.text for part in commands[-1][:50])
        goes_on = line.text.rstrip().endswith("\\") or text.count('"') % 2 == 1
    for first, *others in commands:
        if inside := _CONTAINER_PROMPT.match(first.text):
            script.write("docker exec $(docker ps -lq) ")
            script.copy_lines([first._replace(start=first.start + inside.end()), *others])
        else:
            script.copy_lines([first, *others])


def _is_all_commands(block: Block) -> bool:
    """Beside prompts stands output, and an apostrophe that is never closed is prose."""
    # A here-document is often marked with the language of its body.
    if block.language and block.language not in _SHELL_LANGUAGES and not _OPENS_HEREDOC.match(block.text):
        return False
    if "<<" in block.text:
        return True
    has_prose = re.sub(r'(?m)(?:^| )#.*|"[^"\n]*"', "", block.text).count("'") % 2 == 1
    return not has_prose and not any(_PROMPT.match(line.text) for line in block.lines)


def _without_repeated_prompt(line: Span) -> Span:
    """Some pages put a prompt before each line of one command."""
    prompt = re.match(r"\s*\$(?= )|>(?= )", line.text)
    return line._replace(start=line.start + prompt.end()) if prompt else line


def _without_other_prompts(lines: list[Span]) -> list[Span]:
    """`#` is root's prompt in a block with no other command, and else starts a comment."""
    has_command = any(_STARTS_WITH_ENGINE.match(line.text) for line in lines)
    is_commented_out = any(line.text.startswith("#") and line.text.endswith("\\") for line in lines[1:])
    prompts = [_OTHER_PROMPT] if has_command or is_commented_out else [_OTHER_PROMPT, _ROOT_PROMPT]
    bare = []
    for line in lines:
        prompt = next(filter(None, (each.match(line.text) for each in prompts)), None)
        is_usual = _PROMPT.match(line.text)
        bare.append(line._replace(start=line.start + prompt.end()) if prompt and not is_usual else line)
    return bare
