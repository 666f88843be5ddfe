"""The spells on the page of translations run on the example data."""

import re
import shutil

import pytest
from conftest import ROOT

SECTIONS = (ROOT / "share/doc/translations.md").read_text(encoding="utf-8").split("\n## ")[1:]


@pytest.mark.parametrize("section", SECTIONS, ids=lambda section: section.split()[0])
def test_each_spell_gives_rows(weir, section):
    shutil.copytree(ROOT / "share/examples", ".", dirs_exist_ok=True)
    spells = re.findall(r" \| `([^`]+)` \|$", section, re.MULTILINE)
    assert len(spells) == section.count("\n| ") - 1
    for spell in spells:
        done = weir("-c", spell.replace("\\|", "|"))
        assert done.stdout or re.match(r"\w+ = ", spell), spell
