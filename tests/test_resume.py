"""Real processes, really killed. NCF_KILLS sets how many times."""

import os
import shlex
import signal
import subprocess
import time

import psutil
import pytest
from support import BIN, SMALL, TORCHRUN, command, metrics_of, planted, same_weights, train, weights_of

from ncf.storage.bundles import read_bundle

RUN = [
    *SMALL,
    "model.factors=8",
    "trainer.epochs=6",
    "trainer.min_steps=1500",
    "trainer.refit=true",
    "cache.enabled=false",
]
# Files that appear in progress/ while the run still has work to do, and stay long enough to be seen.
MOMENTS = ["gmf_checkpoint", "mlp", "gmf_(refit)", "the_data", "gmf", "mlp_checkpoint", "neumf"]
SHARED = [
    *SMALL,
    "model.factors=8",
    "trainer.epochs=6",
    "trainer.batch_size=1024",
    "trainer.min_steps=0",
    "trainer.lr=0.01",
    "trainer.engine=torch",
    "cache.enabled=false",
]


def start(name, *arguments):
    """A shell's background job ignores SIGINT, and would pass that on."""
    return subprocess.Popen(
        [BIN / name, *arguments],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@pytest.fixture
def as_a_background_job():
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    yield
    signal.signal(signal.SIGINT, before)


def wait_for(path, process):
    while not path.exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    train(*RUN, folder=folder)
    return folder


def assert_same_run(first, second):
    def record(folder):
        metrics = metrics_of(folder)
        return metrics["test"], [
            (stage["name"], stage["examples"], stage["history"]) for stage in metrics["stages"]
        ]

    assert same_weights(weights_of(first), weights_of(second))
    assert record(first) == record(second)


@pytest.mark.parametrize("kill", range(int(os.environ.get("NCF_KILLS", 3))))
def test_a_kill_at_any_moment_resumes_to_the_same_weights(unbroken, kill, tmp_path):
    turn, moment = divmod(kill, len(MOMENTS))
    with start("ncf-train", *RUN, f"hydra.run.dir={tmp_path}") as process:
        wait_for(tmp_path / f"progress/{MOMENTS[moment]}.safetensors", process)
        time.sleep(0.003 * turn)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert not (tmp_path / "metrics.json").exists()
    command("ncf-train", f"resume={tmp_path}", cwd=tmp_path)
    assert_same_run(tmp_path, unbroken)


@pytest.mark.usefixtures("as_a_background_job")
@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_prints_the_command_that_finishes_the_run(unbroken, interrupt, tmp_path):
    folder = tmp_path / "a run"
    with start("ncf-train", *RUN, f"hydra.run.dir={folder}") as process:
        wait_for(folder / "progress/mlp_checkpoint.safetensors", process)
        process.send_signal(interrupt)
        said = process.communicate()[1]
    assert process.returncode == 130
    assert "Traceback" not in said
    assert read_bundle(folder / "progress/gmf.safetensors").facts["epochs"] > 0
    read_only = tmp_path / "read only"
    read_only.mkdir(mode=0o555)
    resumed = command(*shlex.split(said.rpartition("To finish this run: ")[2]), cwd=read_only)
    assert not list(read_only.iterdir())  # root could have written there
    assert "\ngmf:" not in f"\n{resumed.stderr}"
    assert_same_run(folder, unbroken)


def test_resuming_on_changed_data_or_settings_is_refused(tmp_path):
    planted().to_csv(tmp_path / "rows.csv", index=False)
    with start(
        "ncf-train",
        "data=file",
        "model=neumf",
        f"data.path={tmp_path}/rows.csv",
        f"hydra.run.dir={tmp_path}/run",
    ) as process:
        wait_for(tmp_path / "run/progress/the_data.safetensors", process)
        process.kill()
    assert (
        "seed cannot change" in command("ncf-train", "resume=run", "seed=5", check=False, cwd=tmp_path).stderr
    )
    planted()[1:].to_csv(tmp_path / "rows.csv", index=False)
    assert "data has changed" in command("ncf-train", "resume=run", check=False, cwd=tmp_path).stderr


def test_two_processes_match_one_and_resume_after_one_is_killed(tmp_path):
    done = command(*TORCHRUN, *SHARED, f"hydra.run.dir={tmp_path}/two")
    two, one = metrics_of(tmp_path / "two"), train(*SHARED).metrics
    assert (two["processes"], two["protocol"]["users"], done.stdout.count("Saved in")) == (2, 298, 1)
    assert two["stages"][0]["history"][-1]["loss"] == pytest.approx(
        one["stages"][0]["history"][-1]["loss"], rel=1e-4
    )
    assert two["test"]["sampled"] == pytest.approx(one["test"]["sampled"], abs=0.03)

    with start(*TORCHRUN, *SHARED, f"hydra.run.dir={tmp_path}/killed") as launcher:
        wait_for(tmp_path / "killed/progress/mlp_checkpoint.safetensors", launcher)
        next(rank for rank in psutil.Process(launcher.pid).children() if rank.environ()["RANK"] == "1").kill()
        launcher.communicate()
    assert not (tmp_path / "killed/metrics.json").exists()
    command(*TORCHRUN, f"resume={tmp_path}/killed", cwd=tmp_path)
    assert_same_run(tmp_path / "killed", tmp_path / "two")


@pytest.mark.usefixtures("as_a_background_job")
def test_an_interrupted_sweep_says_how_to_finish_all_of_it(tmp_path):
    with start("ncf-train", "-m", *RUN, "seed=0,1", f"hydra.sweep.dir={tmp_path}") as process:
        wait_for(tmp_path / "0/progress/the_data.safetensors", process)
        process.send_signal(signal.SIGINT)
        assert f"run the same command with hydra.sweep.dir={tmp_path}" in process.communicate()[1]
    assert "is a sweep" in command("ncf-train", f"resume={tmp_path}", check=False).stderr
