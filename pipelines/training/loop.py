"""The resumable training loop that every network shares."""

import argparse
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import nn

from pipelines.training import data

Loss = Callable[[nn.Module, np.random.Generator, torch.device], dict[str, torch.Tensor]]
SAVE_EVERY_SECONDS = 60


class Muon(torch.optim.Optimizer):
    """Momentum with orthogonalised updates (Jordan et al. 2024).

    torch's own takes no convolutions and works in bfloat16, which is 14 times slower on AVX2.
    """

    def __init__(self, parameters: list[nn.Parameter], lr: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 0.1)
            update = weight.grad.lerp(momentum, 0.9).flatten(1)
            tall = update.shape[0] > update.shape[1]
            x = update.T if tall else update
            x = x / (x.norm() + 1e-12)
            for _ in range(4):
                gram = x @ x.T
                x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_((x.T if tall else x).reshape(weight.shape), alpha=group["lr"])


@dataclass
class Job:
    name: str
    minutes: float  # the schedule follows time, so that a run fits the hours it was given
    device: torch.device
    compile: bool
    progress: float = 0.0  # from 0 to 1, for a loss that changes on the way


def job_from_command_line(name: str, minutes: float) -> Job:
    parser = argparse.ArgumentParser(description=f"Train the {name} network; run it again to resume.")
    parser.add_argument("--minutes", type=float, default=minutes, help="processor time in all, earlier runs included")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--no-compile", action="store_true", help="for machines without a C++ compiler")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(1)
    return Job(name, arguments.minutes, torch.device(arguments.device), not arguments.no_compile)


def pictures_to_tensor(pictures: list[np.ndarray], device: torch.device) -> torch.Tensor:
    """N x 3 x H x W in [0, 1], channels last in memory."""
    return torch.from_numpy(np.stack(pictures)).to(device).permute(0, 3, 1, 2).float().div_(255)


def restore(name: str, network: nn.Module) -> None:
    network.load_state_dict(torch.load(data.WORK / f"{name}.pt", map_location="cpu", weights_only=True)["network"])


def train(
    job: Job,
    network: nn.Module,
    loss: Loss,
    *,
    rate: float = 0.012,
    weight_decay: float = 0.03,
    optimisers: Sequence[torch.optim.Optimizer] = (),
) -> None:
    """There are two optimisers, by default Muon and AdamW. The second gets a quarter of the rate."""
    network.to(job.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    if not optimisers:
        hidden = [p for name, p in network.named_parameters() if name.endswith("conv.weight") and p.shape[1] > 3]
        rest = [p for p in network.parameters() if not any(p is q for q in hidden)]
        optimisers = Muon(hidden, rate, weight_decay), torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0.01)
    path, step, spent = data.WORK / f"{job.name}.pt", 0, 0.0
    if path.exists():
        saved = torch.load(path, map_location=job.device, weights_only=True)
        network.load_state_dict(saved["network"])
        for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        step, spent = saved["step"], saved["seconds"]
    if job.compile:
        network.compile()
    random = np.random.default_rng(step)
    history: list[dict[str, float]] = []
    saved_at = spent
    while spent < job.minutes * 60:
        began = time.process_time()
        job.progress = spent / (job.minutes * 60)
        schedule = min((step + 1) / 100, 1.0, 0.01 + 1.4 * (1 - job.progress))
        terms = loss(network, random, job.device)
        network.zero_grad()
        torch.stack(list(terms.values())).sum().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        for optimiser, peak in zip(optimisers, (rate, rate / 4), strict=True):
            optimiser.param_groups[0]["lr"] = peak * schedule
            optimiser.step()
        history.append({name: term.item() for name, term in terms.items()})
        step += 1
        spent += time.process_time() - began
        if spent - saved_at > SAVE_EVERY_SECONDS or spent >= job.minutes * 60:
            states = [optimiser.state_dict() for optimiser in optimisers]
            partial = path.with_suffix(".partial")
            torch.save({"network": network.state_dict(), "optimisers": states, "step": step, "seconds": spent}, partial)
            partial.replace(path)
            means = "  ".join(f"{name} {np.mean([h[name] for h in history]):.4f}" for name in terms)
            print(f"{job.name}: {spent / 60:.1f} min  step {step}  {means}", flush=True)
            history, saved_at = [], spent
