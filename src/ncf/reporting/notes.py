"""The sentences under a table that say what its figures mean, and what they cannot be compared with."""

from ncf.reporting.runs import REFIT, Run, Trial

SPLITS = {
    "last": "leave-one-out",
    "given": "the given test rows",
    "time": "a split by time",
    "auto": "the split that evaluation.split=auto chose",
}


def split_of(run: Run) -> str:
    protocol = run.protocol
    if "cutoff" in protocol:
        words = f"the {protocol['days']} days from {protocol['cutoff']}"
    else:
        words = SPLITS[protocol.get("split", run.config["evaluation.split"])]
    return words + ", with repeats" * run.config["data.repeats"]


def rivals_of(run: Run, protocol: str) -> str:
    """What an answer is ranked against under `protocol`."""
    if protocol == "full":
        return "the full catalogue"
    return f"{run.protocol.get('negatives', run.config['evaluation.negatives'])} sampled negatives"


def conditions(run: Run, protocol: str) -> str:
    return split_of(run) + (f", against {rivals_of(run, protocol)}" if protocol else "")


def caveats(trials: list[Trial]) -> str:
    """Each sentence begins with a space, to follow a note."""
    sentences = ""
    if time_aware := _names([trial for trial in trials if trial.first.time_aware or trial.recency]):
        sentences += f" Order or time is used by {time_aware}."
        if trials[0].first.config["data.source"] != "file":
            sentences += " Such figures are not comparable with those of He et al., whose models ignore both."
    unrefitted = [trial for trial in trials if not trial.first.config[REFIT]]
    if 0 < len(unrefitted) < len(trials):
        sentences += (
            f" The runs differ in {REFIT}: those without it ({_names(unrefitted)})"
            " did not learn from the validation rows before the test."
        )
    return sentences


def _names(trials: list[Trial]) -> str:
    return ", ".join(dict.fromkeys(trial.name for trial in trials))
