from pathlib import Path

from support import SMALL, command, metrics_of

DOCS = Path(__file__).parents[1] / "docs"


def test_the_example_in_the_docs_trains_and_recommends(tmp_path):
    options = {"cwd": DOCS / "examples", "env": {"PYTHONPATH": ".", "PYTHONDONTWRITEBYTECODE": "1"}}
    command(
        "ncf-train",
        "--config-dir",
        "conf",
        "model=distance",
        *SMALL,
        "trainer.lr=0.01",
        "trainer.min_steps=0",
        f"hydra.run.dir={tmp_path}",
        **options,
    )
    metrics = metrics_of(tmp_path)
    assert metrics["test"]["sampled"]["hr@10"] > metrics["baseline"]["test"]["sampled"]["hr@10"] + 0.15
    assert (
        len(
            command(
                "ncf-recommend", f"model={tmp_path}", "plugin=distance", "users=[1]", **options
            ).stdout.splitlines()
        )
        == 11
    )
    assert (DOCS / "examples/distance.py").read_text() in (DOCS / "models.md").read_text()
