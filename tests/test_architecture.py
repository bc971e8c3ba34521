import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_packages_import_only_from_those_above_them_in_the_docs():
    order = re.findall(r"^  (\w+)/", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    for path in (ROOT / "src/fundusflow").glob("*/**/*.py"):
        imported = set(re.findall(r"from fundusflow\.(\w+)", path.read_text()))
        assert not imported & set(order[order.index(path.relative_to(ROOT).parts[2]) + 1 :]), path
