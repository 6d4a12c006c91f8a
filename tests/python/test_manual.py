import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_pages_python_prints_what_the_page_says(output_of, page):
    text = (Path(__file__).parents[2] / page).read_text()
    program, output = (
        "".join(re.findall(f"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL))
        for language in ("python", "text")
    )
    assert output and output_of(program) == output
