"""The whole of `streamdeid evaluate`."""

import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from streamdeid import __version__
from streamdeid.audit.counterparts import counterparts
from streamdeid.core.paths import files_in, has_suffix
from streamdeid.errors import StreamdeidError
from streamdeid.experiments import plots
from streamdeid.experiments.attacks import Protocol
from streamdeid.experiments.experiment import Experiment, Outputs
from streamdeid.experiments.judges import EXPRESSION_JUDGE, open_gender_judge
from streamdeid.experiments.measure import Measurer
from streamdeid.experiments.methods import BUILT_IN, OURS, UNPROTECTED, Method, built_in_methods
from streamdeid.experiments.photos import Photo, list_photos
from streamdeid.experiments.results import Result, result_of, same_person_cosine
from streamdeid.experiments.store import Store, code_digest, digest, weights_digest
from streamdeid.experiments.tables import RESULTS_VERSION, result_row, roc_rows, write_csv
from streamdeid.media import PICTURE_SUFFIXES, whole_file
from streamdeid.pipeline.cores import cores_shared_between_stages
from streamdeid.settings import Settings
from streamdeid.vision.faces.choose import open_detector
from streamdeid.vision.recogniser import open_recogniser
from streamdeid.vision.sightings import FaceSpotter

_STRIP_LEVELS, _STRIP_PEOPLE, _STRIP_PX = (0.9, 0.5, 0.1), 6, 160
_ATTRIBUTES = ("gender", "expression")
_WEAK_AUC = 0.8
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EvaluateOptions:
    output: Path
    levels: Sequence[float] = tuple(step / 10 for step in range(11))
    layout: str = "auto"
    compare: Sequence[tuple[str, Path]] = ()  # other tools: a name and a folder


def evaluate(folder: Path, options: EvaluateOptions, settings: Settings, *, progress: bool = False) -> dict[str, Any]:
    """Writes the output folder, and gives the content of its results.json."""
    photos, layout = list_photos(folder, options.layout)
    _check_output(options.output, [folder, *(path for _, path in options.compare)])
    outside = _other_tools(options.compare, photos)
    recogniser = open_recogniser(settings.recogniser, offline=settings.offline, models_dir=settings.models_dir)
    finder = FaceSpotter(open_detector(settings.detector, offline=settings.offline, models_dir=settings.models_dir))
    measurer = Measurer(finder, recogniser, open_gender_judge())
    settings = settings.model_copy(update={"seed": settings.seed or 0})  # a resumed run must draw the same strangers
    if settings.detector.strip().lower() == "auto":  # which must not come out two ways in one run
        settings = settings.model_copy(update={"detector": finder.detector.name})
    setup = _setup(folder, photos, layout, measurer, settings)
    store = Store(options.output, setup, overwrite=settings.overwrite)
    with cores_shared_between_stages():
        experiment = Experiment(folder, photos, store, measurer, progress)
        protocol = Protocol.of([photo.person for photo in experiment.photos])
        log.info("%d photos of %d people (--layout %s)", len(protocol.people), len(protocol.gallery), layout)
        real = experiment.run(Method(UNPROTECTED), settings)
        # Other tools' folders are measured every time, since they may have changed; and first, since they may be wrong.
        measured = {method: experiment.measure(method, outputs) for method, outputs in outside.items()}
        methods, results = [Method(UNPROTECTED), *built_in_methods(options.levels), *outside], []
        for method in tqdm(methods, unit="method", leave=False, disable=not progress):
            results.append(result_of(method, protocol, real, measured.get(method) or experiment.run(method, settings)))
    if weights_digest(settings) != setup["weights"]:  # each level loads them anew
        raise StreamdeidError("the weights changed during the run; use --overwrite to start again")
    content: dict[str, Any] = {
        "version": RESULTS_VERSION,
        "streamdeid": __version__,
        "people": len(protocol.gallery),
        "photos": len(protocol.people),
        "same_person_cosine": round(same_person_cosine(protocol, real), 4),
        "judges": {
            "identity": {"name": recogniser.name, "sha256": recogniser.sha256},
            "gender": {"name": measurer.gender_judge.name, "independent": measurer.gender_judge.independent},
            "expression": EXPRESSION_JUDGE,
        },
        "results": [result_row(result) for result in results],
    }
    content["notes"] = list(_notes(content))
    _write(store.folder, content, results)
    _write_strips(store.folder, experiment, {m: outside.get(m) or experiment.outputs(m) for m in _for_strips(methods)})
    return content


def _check_output(output: Path, inputs: list[Path]) -> None:
    for folder in inputs:
        if output.resolve().is_relative_to(folder.resolve()) or folder.resolve().is_relative_to(output.resolve()):
            raise StreamdeidError(f"{output}: the output and the input {folder} must not lie one inside the other")


def _other_tools(compare: Sequence[tuple[str, Path]], photos: list[Photo]) -> dict[Method, Outputs]:
    tools: dict[Method, Outputs] = {}
    for name, folder in compare:
        if name in BUILT_IN or Method(name) in tools:
            raise StreamdeidError(f"--compare: the name {name!r} is taken")
        pictures = [picture for picture in files_in(folder) if has_suffix(picture, PICTURE_SUFFIXES)]
        found = counterparts([photo.name for photo in photos], pictures)
        if missing := [photo for photo, picture in found.items() if picture is None]:
            raise StreamdeidError(f"{folder}: lacks {len(missing)} of the {len(found)} pictures, such as {missing[0]}")
        tools[Method(name)] = {photo: folder / picture for photo, picture in found.items() if picture}
    return tools


def _setup(folder: Path, photos: list[Photo], layout: str, measurer: Measurer, settings: Settings) -> dict[str, Any]:
    """Everything that the stored pictures and measurements depend on."""
    detector = measurer.finder.detector.name
    if (file := Path(settings.detector)).suffix.lower() == ".onnx":
        detector = digest(file.parent, [Path(file.name)])
    return {
        "photos": digest(folder, (photo.name for photo in photos)),
        "layout": layout,
        "code": code_digest(),
        "weights": weights_digest(settings),
        "detector": detector,
        "recogniser": measurer.recogniser.sha256,
        "gender_judge": measurer.gender_judge.name,
        "settings": settings.model_dump(
            mode="json", exclude={"overwrite", "offline", "detector", "similarity", "mode", "recogniser", "models_dir"}
        ),
    }


def _notes(content: dict[str, Any]) -> Iterator[str]:
    for what in _ATTRIBUTES:
        judge = content["judges"][what]
        caveat = "" if judge["independent"] else ", which is not independent of the method"
        yield f"{what.capitalize()} was judged by {judge['name']}{caveat}."
    if (auc := content["results"][0]["naive_auc"]) < _WEAK_AUC:
        yield f"The recogniser's AUC on the originals is only {auc:.2f}, so low figures prove little; check --layout."


def _write(folder: Path, content: dict[str, Any], results: list[Result]) -> None:
    independent = {f"{what}_judge_independent": content["judges"][what]["independent"] for what in _ATTRIBUTES}
    write_csv(folder / "results.csv", [row | independent for row in content["results"]])
    write_csv(folder / "roc.csv", [row for result in results for row in roc_rows(result)])
    with whole_file(folder / "results.json") as unfinished:
        unfinished.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
    sample = f"{content['photos']} photos of {content['people']} people."
    sample += f" Recogniser: {content['judges']['identity']['name']}."
    with_intervals = f"{sample} 95% intervals from a bootstrap over people."
    plots.plot_roc(folder / "roc.png", results, with_intervals)
    plots.plot_attacks(folder / "attacks.png", results, with_intervals)
    plots.plot_radar(folder / "radar.png", results, "\n".join([sample, *content["notes"]]))


def _for_strips(methods: list[Method]) -> list[Method]:
    """The original, the levels nearest to the paper's, and every other method."""
    ours = [method for method in methods if method.name == OURS]
    nearest = [min(ours, key=lambda method: abs((method.similarity or 0) - level)) for level in _STRIP_LEVELS]
    return list(dict.fromkeys([methods[0], *nearest, *(method for method in methods if method.name != OURS)]))


def _write_strips(folder: Path, experiment: Experiment, columns: dict[Method, Outputs]) -> None:
    spread = np.unique(np.linspace(0, len(experiment.photos) - 1, _STRIP_PEOPLE).astype(int))
    names = [experiment.photos[index].name for index in spread]
    heads = {method: [experiment.head(name, made, _STRIP_PX) for name in names] for method, made in columns.items()}
    plots.plot_strips(folder / "strips.png", heads)
