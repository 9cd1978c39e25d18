"""The manual is true: its commands run, its samples are real output, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess

import click
import pytest

from containerize.cli.app import app
from tests import reference_pages
from tests.project import manual
from tests.project.manual import NOT_RUN, PAGES, RUN_BY, blocks, commands, name_of, prose
from tests.support import ROOT, run

WRITTEN_PAGES = [page for page in PAGES if not manual.is_generated(page)]
DATA_LANGUAGES = ("yaml", "jinja", "python", "text")


@pytest.fixture
def examples(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "docs" / "examples", tmp_path / "examples"))


def without_engine(page):
    return [command for command in manual.runnable(page) if not command.needs_engine]


@pytest.mark.parametrize("page", list(filter(without_engine, PAGES)), ids=name_of)
def test_the_commands_of_a_page_run_in_order(page, examples):
    for command in without_engine(page):
        manual.check(command)


@pytest.mark.parametrize("page", WRITTEN_PAGES, ids=name_of)
def test_no_command_hides_in_another_kind_of_block(page):
    assert not re.search(r"```|~~~|\n\n {4,}\S", prose(page)), "a code block that the tests cannot read"
    for language, text in blocks(page):
        if language not in manual.COMMAND_LANGUAGES:
            assert language in DATA_LANGUAGES
            assert not re.search(r"(?m)^(\$|containerize|docker|kubectl|make|pip|python|sudo) ", text)


def test_the_list_of_commands_that_are_not_run_is_current():
    shown = {command.text for page in PAGES for command in commands(page)}
    assert set(NOT_RUN | RUN_BY) <= shown


@pytest.mark.parametrize("text", RUN_BY)
def test_a_command_that_runs_elsewhere_is_there(text):
    assert re.search(rf'(?m)(^|"){re.escape(text)}( |"|$)', (ROOT / RUN_BY[text]).read_text())


def assert_options_exist(text):
    """Click's own parser reads each containerize command in the text, and runs none."""
    for words in re.findall(r"containerize ([a-z]+ [^|<>]*)", text):
        name, *arguments = shlex.split(words)
        root = click.Context(app, **app.context_settings)
        command = app.get_command(root, name)
        command.make_parser(click.Context(command, root)).parse_args(arguments)


def assert_program_exists(text):
    words = shlex.split(text.removeprefix("sudo "))
    if words[0] == "make":
        assert re.search(rf"(?m)^{words[1]}:", (ROOT / "Makefile").read_text()), text
    elif words[:2] == ["python", "-m"]:
        source = (ROOT / f"{words[2].replace('.', '/')}.py").read_text()
        assert all(f'"{word}"' in source for word in words[3:] if word.startswith("--")), text
    elif words[0].startswith("tests/"):
        assert (ROOT / words[0]).is_file(), text


@pytest.mark.parametrize("text", NOT_RUN)
def test_a_command_that_is_not_run_at_least_parses(text):
    subprocess.run(["bash", "-n", "-c", text], check=True)
    assert_options_exist(text)
    assert_program_exists(text)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_commands_within_sentences_and_help_texts_parse(page):
    for text in re.findall(r"`((?:containerize|make|python -m) [^`]+)`", prose(page)):
        assert_options_exist(text)
        assert_program_exists(text)
    for _, block in blocks(page):
        for example in re.findall(r"(?m)^ +(containerize .*)", block):
            assert_options_exist(example)


def test_the_checks_notice_a_wrong_option_and_a_wrong_sample():
    with pytest.raises(click.NoSuchOption):
        assert_options_exist("containerize smoke run.sh --gpu")
    assert manual.matches("one\n...\nfo...\n", "one\ntwo\nthree\nfour\n")
    assert not manual.matches("one\n...\nthree\n", "one\ntwo\nthree\nfour\n")


def samples(name, wanted):
    return [text for language, text in blocks(ROOT / "docs" / name) if language == wanted]


def test_the_api_example_runs(examples, capsys):
    exec(samples("reference/api.md", "python")[0], {})
    assert "shm-under-build" in capsys.readouterr().out


def test_the_sample_profiles_load():
    for text in samples("reference/profiles.md", "yaml"):
        result = run("gen", "--profile", "-", input=text)
        assert result.exit_code == 0, result.output


@pytest.mark.parametrize(
    ("page", "language", "example"),
    [
        ("reference/targets.md", "yaml", "segmenter.yaml"),
        ("reference/templates.md", "jinja", "templates/k8s.yaml.j2"),
    ],
)
def test_a_sample_is_the_file_that_its_command_reads(page, language, example):
    assert samples(page, language) == [(ROOT / "docs" / "examples" / example).read_text()]


@pytest.mark.parametrize("name", reference_pages.PAGES)
def test_generated_pages_are_current(name):
    assert (ROOT / "docs" / name).read_text() == reference_pages.PAGES[name](), "run make docs"


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        yield ((page.parent / path).resolve() if path else page), anchor


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_and_anchor_resolves(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    readme, *others = PAGES
    assert set(others) <= {target for target, _ in links(readme)}


def test_pages_that_the_code_names_exist():
    folders = ("containerize", "benchmarks", "templates")
    sources = [path for folder in folders for path in (ROOT / folder).rglob("*")]
    groups = "how-to|reference|explanation|contributing"
    for source in sources:
        if source.suffix in (".py", ".yaml", ".j2"):
            for name in re.findall(rf"docs/(?:{groups})/[\w-]+\.md", source.read_text()):
                assert (ROOT / name).exists(), f"{source}: {name}"
