"""The notice that ships with the bundled tables."""

import re
import tomllib
from pathlib import Path

from bayesreduce import datasets

ROOT = Path(__file__).parents[2]
NOTICE = (ROOT / "NOTICE").read_text("utf-8")


def test_every_bundled_file_has_its_credit_terms_and_first_publication():
    entries = {part.split(":")[0]: part for part in NOTICE.split("\n\n") if re.match(r"\w+: ", part)}
    files = (ROOT / "src/bayesreduce/datasets/data").iterdir()
    assert set(entries) == {file.name.split(".")[0] for file in files} - {"catalogue"}
    for name in datasets.names():
        info, text = datasets.info(name), " ".join(entries[name].split())
        facts = [info.title, info.credit, info.copied_from, f"Terms: {info.licence}", info.doi, info.notes]
        assert [fact for fact in facts if fact and fact not in text] == []
        assert re.search(r"First published: \w", text)


def test_the_notice_and_the_licences_that_it_names_are_licence_files():
    patterns = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["license-files"]
    shipped = {file.relative_to(ROOT).as_posix() for pattern in patterns for file in ROOT.glob(pattern)}
    assert shipped == {"LICENSE", "NOTICE", *re.findall(r"licenses/\S+\.txt", NOTICE)}
