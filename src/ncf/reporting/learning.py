"""The part of a summary that says what was trained: its stages, or the members of a fusion."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from ncf.system.words import aligned, shown

FUSED = {
    "learned": "cross-validated: no user is judged with weights that they helped to fit",
    "fixed": "fixed weights, because too few users can be validated on",
    "best member": "the best member alone, because no mix did as well",
}


def shown_choices(chosen: dict[str, Any]) -> str:
    return ", ".join(f"{key} {shown(value)}" for key, value in chosen.items() if value)


def learning_lines(metrics: dict[str, Any]) -> list[str]:
    if "fusion" in metrics:
        return list(_fusion(metrics))
    chosen = shown_choices(metrics["chosen"])
    renewed = {stage["member"] for stage in metrics["stages"]}
    kept = ", ".join(name for name in metrics["model"].get("names", []) if name not in renewed)
    notes = [f"  with {chosen}"] * bool(chosen) + [f"  Not trained further: {kept}."] * bool(kept)
    return aligned(list(_stages(metrics["stages"]))) + notes


def _fusion(metrics: dict[str, Any]) -> Iterator[str]:
    members = metrics["fusion"]["members"]
    fitted = {name: member for name, member in members.items() if "left_out" not in member}

    def figure(score: float | None) -> str:
        return "" if score is None else f"{score:.4f}"

    def row(name: str, member: dict[str, Any]) -> list[str]:
        own = (stage for stage in metrics["stages"] if stage["member"] == name and not stage["reused"])
        refits = sum(stage["train_seconds"] for stage in own if stage["phase"] != "validation")
        share = f"{member['share']:.0%}" if member["share"] else "none"
        seconds = f"{member['seconds'] + refits:.1f} s"
        return [name, figure(member["score"]), share, seconds, shown_choices(member["chosen"])]

    measure = f"validation {metrics['metric'].partition('.')[2].upper()}" if "metric" in metrics else ""
    header = ["", measure, "share", "time", ""]
    total = ["fused", figure(metrics["score"]), "", "", FUSED[metrics["fusion"]["weights"]]]
    yield from aligned([header, *(row(name, member) for name, member in fitted.items()), total])
    for name in (name for name in members if name not in fitted):
        yield f"  Left out: {members[name]['left_out'].partition('. ')[0].removeprefix('model=')}."
    if not any(member["share"] for member in fitted.values() if member["network"]):
        yield "No network helped on this data: the lists come from the other members."


def _stages(stages: list[dict[str, Any]]) -> Iterator[list[str]]:
    """A line for each stage that made a choice, and one for each repeat of them all on more rows."""
    for phase, group in groupby(stages, lambda stage: stage["phase"]):
        if phase == "validation":
            yield from map(_stage, group)
            continue
        fresh = [stage["train_seconds"] for stage in group if not stage["reused"]]
        yield [phase, "the same again", f"{sum(fresh):.1f} s" if fresh else "reused", ""]


def _stage(stage: dict[str, Any]) -> list[str]:
    epochs = f"epoch {stage['best_epoch']} of {stage['epochs']}"
    engine = f"{stage['engine']} engine, {stage['device']}, {stage['precision']}"
    if stage["engine"] == "solver":
        epochs, engine = "solved", ""
    return [stage["name"], epochs, "reused" if stage["reused"] else f"{stage['train_seconds']:.1f} s", engine]
