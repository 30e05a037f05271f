"""Write an evaluation's tables and plots, with the notes that a reader of them needs."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from streamdeid.experiments import plots
from streamdeid.experiments.experiment import Experiment, Outputs
from streamdeid.experiments.judges import EXPRESSION_JUDGE
from streamdeid.experiments.methods import OURS, Method
from streamdeid.experiments.recordings import Recording
from streamdeid.experiments.results import Result
from streamdeid.experiments.subjects import SAMPLED_FRAMES, Subject
from streamdeid.experiments.tables import motion_rows, roc_rows, subject_rows, write_csv
from streamdeid.media.writing import write_json

_STRIP_LEVELS, _STRIP_PEOPLE, _STRIP_PX = (0.9, 0.5, 0.1), 6, 160
_ATTRIBUTES = ("gender", "expression")
_WEAK_AUC = 0.8


def sample_in_words(counts: Mapping[str, Any]) -> str:
    kinds = [
        f"{count} {kind}{'s' * (count > 1)}" for kind in ("photo", "track") if (count := counts.get(f"{kind}s", 0))
    ]
    return f"{' and '.join(kinds)} of {counts['people']} people"


def notes_on_judges(content: dict[str, Any]) -> Iterator[str]:
    for what in _ATTRIBUTES:
        judge = content["judges"][what]
        caveat = "" if judge["independent"] else ", which is not independent of the method"
        yield f"{what.capitalize()} was judged by {judge['name']}{caveat}."
    if (auc := content["results"][0]["naive_auc"]) < _WEAK_AUC:
        yield f"The recogniser's AUC on the originals is only {auc:.2f}, so low figures prove little; check --layout."


def notes_on_tracks(
    subjects: Mapping[Recording, Subject], seconds: float, *, as_tracks: bool, has_other_tools: bool
) -> Iterator[str]:
    if as_tracks and not all(recording.is_video for recording in subjects):
        yield "Each photo was anonymised as a short clip."
    if any(recording.is_video for recording in subjects):
        limit = f", within {seconds:g} s of each video" if seconds < math.inf else ""
        yield f"Up to {SAMPLED_FRAMES} frames of each track were judged{limit}."
    if split := len({recording.person for recording in subjects if recording.part}):
        yield f"People with only one video: {split}. Two parts of one video are easier to match than two occasions."
        if has_other_tools:
            yield "Other tools made both parts in one go, which helps the parrot attack against them."
    if crowded := len({recording.name for recording, subject in subjects.items() if subject.other_people}):
        yield f"Videos that show other people too: {crowded}. subjects.csv says which face was measured."


def _sample_and_recogniser(content: dict[str, Any]) -> str:
    return f"{sample_in_words(content)}. Recogniser: {content['judges']['identity']['name']}."


def write_results(folder: Path, content: dict[str, Any], results: list[Result]) -> None:
    independent = {f"{what}_judge_independent": content["judges"][what]["independent"] for what in _ATTRIBUTES}
    write_csv(folder / "results.csv", [row | independent for row in content["results"]], content["version"])
    write_csv(folder / "roc.csv", [row for result in results for row in roc_rows(result)], content["version"])
    write_json(folder / "results.json", content)
    sample = _sample_and_recogniser(content)
    with_intervals = f"{sample} 95% intervals from a bootstrap over people."
    plots.plot_roc(folder / "roc.png", results, with_intervals)
    plots.plot_attacks(folder / "attacks.png", results, with_intervals)
    plots.plot_radar(folder / "radar.png", results, "\n".join([sample, *content["notes"]]))


def write_tracks(
    folder: Path, content: dict[str, Any], results: list[Result], subjects: Mapping[Recording, Subject]
) -> None:
    write_csv(folder / "subjects.csv", list(subject_rows(subjects)), content["version"])
    write_csv(folder / "motion.csv", [row for result in results for row in motion_rows(result)], content["version"])
    judge = f"Pose and expression were read by {EXPRESSION_JUDGE['name']}, which is not independent of the method."
    plots.plot_motion(folder / "motion.png", results, f"{_sample_and_recogniser(content)}\n{judge}")


def for_strips(methods: list[Method]) -> list[Method]:
    """The original, the levels nearest to the paper's, and every other method."""
    ours = [method for method in methods if method.name == OURS]
    nearest = [min(ours, key=lambda method: abs((method.similarity or 0) - level)) for level in _STRIP_LEVELS]
    return list(dict.fromkeys([methods[0], *nearest, *(method for method in methods if method.name != OURS)]))


def write_strips(folder: Path, experiment: Experiment, columns: dict[Method, Outputs]) -> None:
    recordings = experiment.videos or experiment.photos
    shown = [recordings[at] for at in np.unique(np.linspace(0, len(recordings) - 1, _STRIP_PEOPLE).astype(int))]
    heads = {method: [experiment.head(one, made, _STRIP_PX) for one in shown] for method, made in columns.items()}
    plots.plot_strips(folder / "strips.png", heads)
