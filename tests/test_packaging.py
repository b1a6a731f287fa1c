"""An installed copy has every file that the checkout's packages have."""

from configparser import ConfigParser
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_every_data_file_is_declared():
    setup = ConfigParser()
    setup.read(ROOT / "setup.cfg")
    declared, sources = setup["options.package_data"], [ROOT / "esp_fire", ROOT / "fire_sim"]
    shipped = set()
    for package in (file.parent for source in sources for file in source.rglob("__init__.py")):
        package_patterns = declared.get(".".join(package.relative_to(ROOT).parts), "*.py")
        for pattern in f"*.py, {package_patterns}, {declared['*']}".split(", "):
            shipped |= set(package.glob(pattern))
    files = {file for source in sources for file in source.rglob("[!.]*.*")}
    assert {file for file in files - shipped if "__pycache__" not in file.parts} == set()
