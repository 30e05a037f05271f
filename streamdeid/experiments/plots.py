"""The paper's figures."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from streamdeid.experiments.methods import OURS, UNPROTECTED, Method
from streamdeid.experiments.results import Result
from streamdeid.experiments.verification import FALSE_ACCEPT_RATES, Verification
from streamdeid.media import whole_file
from streamdeid.signals.reading import SIGNALS

_RADAR_LEVELS = (0.0, 0.5, 1.0)
_AXIS_NAMES = {"one_minus_mse": "1 - MSE", "deidentification": "de-identification"}
_MOTION_BARS = {"steadiness": "steadiness\nof identity", "flicker": "flicker", "masked": "frames\nmasked"}


def _colours(results: Sequence[Result]) -> dict[Method, Any]:
    """Levels run along one scale. Every other method has a hue of its own."""
    levels, hues = matplotlib.colormaps["viridis"], matplotlib.colormaps["tab10"]
    others = [result.method for result in results if result.method.name not in (OURS, UNPROTECTED)]
    colours: dict[Method, Any] = {method: hues((3, 1, 5, 6, 0, 9, 4, 8)[at % 8]) for at, method in enumerate(others)}
    ours = {r.method: levels(0.92 * r.method.similarity) for r in results if r.method.similarity is not None}
    return colours | ours | {Method(UNPROTECTED): "black"}


def caption(method: Method) -> str:
    # A dollar sign would start a formula, and a legend leaves out a name that starts with an underscore.
    name = method.name.replace("$", r"\$") if method.similarity is None else f"similarity {method.similarity:g}"
    return f" {name}" if name.startswith("_") else name


def _panels(results: Sequence[Result]) -> dict[str, list[Result]]:
    ours = [result for result in results if result.method.name == OURS]
    return {OURS: ours, "other methods": [result for result in results if result.method.name != OURS]}


def _save(figure: Figure, path: Path, footnote: str = "") -> None:
    figure.supxlabel(footnote.replace("$", r"\$"), fontsize=9, color="0.35")
    with whole_file(path) as unfinished:
        figure.savefig(unfinished, format="png", dpi=110)


def plot_roc(path: Path, results: Sequence[Result], footnote: str) -> None:
    has_videos = results[0].motion is not None
    rows = {"naive": ": frames pooled", "naive_best_frame": ": best frame"} if has_videos else {"naive": ""}
    figure, colours = Figure((11, 0.8 + 5 * len(rows)), layout="constrained"), _colours(results)
    for row, (attack, how) in zip(figure.subplots(len(rows), 2, squeeze=False), rows.items(), strict=True):
        for axes, (title, shown) in zip(row, _panels(results).items(), strict=True):
            _draw_roc(axes, {result.method: result.attacks[attack] for result in shown}, colours)
            axes.set_title(title + how)
    shown_as = ("tracks", "recordings") if has_videos else ("photos", "photos")
    figure.suptitle("Anonymised {} verified against other, original {}".format(*shown_as))
    _save(figure, path, footnote)


def _draw_roc(axes: Axes, verifications: Mapping[Method, Verification], colours: Mapping[Method, Any]) -> None:
    axes.plot([0, 1], [0, 1], ":", color="0.5")
    for method, verification in verifications.items():
        curve, auc, colour = verification.true_accept_rates, verification.auc, colours[method]
        label = f"{caption(method)}: {auc.value:.2f} ({auc.low:.2f} to {auc.high:.2f})"
        axes.plot(FALSE_ACCEPT_RATES, curve.value, color=colour, label=label)
        axes.fill_between(FALSE_ACCEPT_RATES, curve.low, curve.high, color=colour, alpha=0.13, linewidth=0)
    axes.set(xlabel="false accept rate", ylabel="true accept rate", xlim=(-0.01, 1), ylim=(0, 1.01))
    axes.legend(title="AUC (95% interval)", loc="lower right", fontsize=8, title_fontsize=8)


def plot_radar(path: Path, results: Sequence[Result], footnote: str) -> None:
    figure, colours = Figure((11, 7.2), layout="constrained"), _colours(results)
    panels, names = _panels(results), [_AXIS_NAMES.get(name, name) for name in results[0].axes]
    if len(panels[OURS]) > len(_RADAR_LEVELS):
        nearest = {min(panels[OURS], key=lambda r: abs((r.method.similarity or 0) - at)).method for at in _RADAR_LEVELS}
        panels[OURS] = [result for result in panels[OURS] if result.method in nearest]
    angles = np.linspace(0, 2 * np.pi, len(names) + 1)
    polar = {"projection": "polar", "theta_offset": np.pi / 2, "theta_direction": -1}
    for axes, (title, shown) in zip(figure.subplots(1, 2, subplot_kw=polar), panels.items(), strict=True):
        for result in shown:
            values, colour = np.resize(list(result.axes.values()), len(angles)), colours[result.method]
            axes.plot(angles, values, color=colour, label=f"{caption(result.method)}: {result.radar_area:.0%}")
            axes.fill(angles, values, color=colour, alpha=0.07)
        axes.set_xticks(angles[:-1], names)
        axes.tick_params(axis="x", pad=16)
        axes.tick_params(axis="y", labelsize=8, labelcolor="0.4")
        axes.set(title=title, ylim=(0, 1.02), rlabel_position=36)
        axes.legend(title="area", loc="upper center", bbox_to_anchor=(0.5, -0.06), ncols=3, fontsize=9)
    _save(figure, path, footnote)


def plot_attacks(path: Path, results: Sequence[Result], footnote: str) -> None:
    attacks = list(results[0].attacks)
    figure = Figure((11, 1.8 + 0.113 * len(attacks) * len(results)), layout="constrained")
    rows, offsets = np.arange(len(results)), np.linspace(-0.45, 0.45, len(attacks) + 2)[1:-1]
    titles = {"auc": "AUC (0.5 is chance)", "rank1": "rank-1"}
    for axes, (measure, title) in zip(figure.subplots(1, 2, sharey=True), titles.items(), strict=True):
        for attack, offset, marker in zip(attacks, offsets, "osD^v", strict=False):
            estimates = [getattr(result.attacks[attack], measure) for result in results]
            label = attack.replace("_best_frame", ", best frame")
            (dots,) = axes.plot([e.value for e in estimates], rows + offset, marker, markersize=4, label=label)
            axes.hlines(rows + offset, [e.low for e in estimates], [e.high for e in estimates], dots.get_color())
        for row in rows[::2]:
            axes.axhspan(row - 0.5, row + 0.5, color="0.95", zorder=0)
        axes.axvline(0.5 if measure == "auc" else 0, color="0.5", linestyle=":")
        axes.set(title=title, xlim=(-0.02, 1.02), ylim=(len(rows) - 0.5, -0.5))
        axes.set_yticks(rows, [caption(result.method) for result in results])
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=len(attacks))
    _save(figure, path, footnote)


def plot_motion(path: Path, results: Sequence[Result], footnote: str) -> None:
    motions = {result.method: result.motion for result in results if result.motion}
    figure = Figure((11, 2.2 + 0.42 * len(motions)), layout="constrained")
    grid, *bars = figure.subplots(1, 1 + len(_MOTION_BARS), sharey=True, width_ratios=[6, *[1] * len(_MOTION_BARS)])
    correlations = np.array([[motion.signals[name].r for name in SIGNALS] for motion in motions.values()])
    grid.imshow(correlations, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    gains = np.array([[motion.signals[name].gain for name in SIGNALS] for motion in motions.values()])
    for (row, column), r in np.ndenumerate(correlations):
        text = _figure_text(r) + ("" if np.isnan(r) else f"\n\N{MULTIPLICATION SIGN}{gains[row, column]:z.2f}")
        grid.text(column, row, text, ha="center", va="center", fontsize=8, color="w" if r > 0.6 else "k")
    tracks = next(iter(motions.values())).signals
    words = {name: name.removesuffix("_degrees").removesuffix("_change").replace("_", " ") for name in SIGNALS}
    names = [f"{words[name]} ({tracks[name].tracks})" for name in SIGNALS]
    grid.set_xticks(range(len(names)), names, rotation=35, ha="right", rotation_mode="anchor")
    grid.set_yticks(range(len(motions)), [caption(method) for method in motions])
    grid.set_title("correlation with the original over time, and gain\n(in brackets: tracks that move)", fontsize=10)
    for axes, (name, title) in zip(bars, _MOTION_BARS.items(), strict=True):
        values = [motion.figures[name] for motion in motions.values()]
        drawn = axes.barh(range(len(values)), np.nan_to_num(values), 0.6, color="0.6")
        axes.bar_label(drawn, list(map(_figure_text, values)), padding=3, fontsize=8)
        axes.set_title(title, fontsize=10)
        axes.set(xlim=(0, 1.4 * np.nanmax([1, *values])), xticks=[0, 1])
        axes.tick_params(axis="y", left=False)
    _save(figure, path, footnote)


def _figure_text(value: float) -> str:
    return "n/a" if np.isnan(value) else f"{value:z.2f}"


def plot_strips(path: Path, columns: Mapping[Method, Sequence[np.ndarray]]) -> None:
    people = len(next(iter(columns.values())))
    figure = Figure((1.45 * len(columns), 1.4 * people + 0.5), layout="constrained")
    for axes, (method, crops) in zip(figure.subplots(1, len(columns)), columns.items(), strict=True):
        axes.imshow(np.vstack(crops))
        axes.set_title(caption(method), fontsize=10)
        axes.set_axis_off()
    _save(figure, path)
