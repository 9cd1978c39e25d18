import ast

import pytest

from containerize.syntax.python import Offsets, parse_python


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_node_is_found_behind_characters_of_several_bytes(line_end):
    text = 'a = 1\nb = ("é☃\udcff", load(\n  "😀"), 3)\n'.replace("\n", line_end)
    offsets = Offsets(text)
    (call,) = (node for node in ast.walk(parse_python(text)) if isinstance(node, ast.Call))
    assert text[offsets.start(call) : offsets.end(call)] == f'load({line_end}  "😀")'
    assert text[offsets.start(call) : offsets.end_of_first_line(call)] == "load("
