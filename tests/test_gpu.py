"""`bin/check-gpu` runs those marked cuda."""

import json
import logging
from types import SimpleNamespace

import onnxruntime
import pytest
import torch

from pipelines.benchmarks import gpu as gpu_benchmark
from streamdeid import Settings, StreamdeidError, anonymise
from streamdeid.release import processes
from streamdeid.release.cluster import ray_pool
from streamdeid.release.remote_worker import RemoteWorker
from streamdeid.vision.device import choose_device
from streamdeid.vision.faces.choose import open_detector
from tests import faces
from tests.media.viewing import watch


def test_a_gpu_that_is_not_there_is_a_clear_error():
    with pytest.raises(StreamdeidError, match=r"PyTorch finds (no|only \d+) CUDA device"):
        choose_device(f"cuda:{torch.cuda.device_count()}")


@pytest.mark.parametrize(("can_start", "devices"), [(False, ["auto", "auto"]), (True, ["cuda:0", "cuda:1"])])
def test_workers_get_only_gpus_that_one_process_would_use(can_start, devices, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: can_start)
    monkeypatch.setattr(processes, "_ProcessHandle", lambda settings, cores: settings.device)
    with processes.process_pool(Settings(), 2) as pool:
        assert [pool._launch(Settings(), slot) for slot in (0, 1)] == devices
    assert choose_device("auto").type == ("cuda" if can_start else "cpu")


def test_asking_for_a_gpu_that_cannot_start_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(StreamdeidError, match="no CUDA device that it can use"):
        choose_device("cuda")


def test_a_worker_passes_on_cudas_own_error():
    def start():
        raise RuntimeError("CUDA error: no kernel image")

    worker = SimpleNamespace(_worker=SimpleNamespace(start=start))
    assert isinstance(answer := RemoteWorker.call(worker, None), StreamdeidError) and "no kernel image" in str(answer)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_on_ray_a_gpu_that_is_not_cudas_is_not_reserved(monkeypatch, caplog):
    ray = pytest.importorskip("ray")
    monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", json.dumps({"CPU": 1, "GPU": 1}))  # as on a Mac
    caplog.set_level(logging.INFO, "streamdeid")
    with ray_pool(Settings(), "local"):
        assert ray.cluster_resources()["GPU"] == 1
    assert "and 0 GPUs" in caplog.text


def test_a_gpu_run_says_when_its_detector_is_left_on_the_cpu(monkeypatch, caplog):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    assert open_detector("embedded", offline=True, cuda_index=0).detect(faces.scene()[0], 0.6)
    assert "install the gpu extra" in caplog.text


def test_on_a_cpu_the_benchmark_gives_steps_and_no_speed(capsys):
    gpu_benchmark.main(["--device", "cpu", "--frames", "4"])
    figures = json.loads(capsys.readouterr().out)["compact"]
    assert figures["steps_per_frame_without_warm_start"] == Settings().steps
    assert figures["times_fewer_steps"] >= 1.8  # four rounds of steps against one, or two for a hard face
    assert "frames_per_second" not in figures


@pytest.mark.cuda
def test_onnx_runtime_starts_its_cuda_provider():
    assert open_detector("embedded", offline=True, cuda_index=0).on_gpu


@pytest.mark.cuda
def test_the_compact_pack_replaces_every_face_on_a_gpu(clip, tmp_path):
    report = anonymise(clip, tmp_path / "out.mp4", Settings(device="cuda", detector="embedded", seed=0))
    assert (report["device"], report["faces_replaced"]) == ("cuda:0", 10)
    pairs = zip(watch(clip).pictures, watch(tmp_path / "out.mp4").pictures, strict=True)
    assert not any(faces.is_untouched(*pair, [65, 45, 110, 95]) for pair in pairs)
