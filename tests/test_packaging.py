import shutil
import zipfile
from pathlib import Path

from support import command

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_source_and_config_file(tmp_path):
    for folder in ("src", "conf"):
        shutil.copytree(
            ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info")
        )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    expected = {
        f"{target}/{path.relative_to(tmp_path / source).as_posix()}"
        for source, target in [("src/ncf", "ncf"), ("conf", "ncf/conf")]
        for path in (tmp_path / source).rglob("*.*")
    }
    command("python", "-m", "build", "--wheel", "--no-isolation", cwd=tmp_path)
    with zipfile.ZipFile(next((tmp_path / "dist").glob("*.whl"))) as wheel:
        assert expected <= set(wheel.namelist())
