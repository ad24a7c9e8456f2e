import re
from importlib.util import find_spec

import pytest
from conftest import ROOT

EXTRAS = ("sb3_contrib", "minari")


@pytest.mark.usefixtures("trainer")
@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/python.md",
        "docs/python-agents.md",
        "docs/pytorch.md",
        "docs/language-models.md",
    ],
)
def test_the_code_of_a_page_runs(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    names = {}
    if page == "docs/pytorch.md":
        pytest.importorskip("torch")
    # These download a model or serve until they are stopped. The extras' own tests cover them.
    blocks = [block for block in blocks if not re.search(r"bitgym[.](trl|openenv)", block)]
    for block in blocks:
        if all(find_spec(extra) for extra in EXTRAS if extra in block):
            exec(block, names)
