"""What `--device` comes to, on imitated GPUs."""

import logging
import warnings

import pytest
import torch

from benchmark import BenchError
from benchmark._engine import devices
from benchmark._engine.devices import Health

pytestmark = pytest.mark.oldest
without_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="the GPU here works")


@pytest.fixture
def cards(monkeypatch):
    """Give the machine one GPU for each fault ("" for none), and return an `examine` that finds them."""

    def install(*faults):
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(faults))
        by_name = {f"cuda:{index}": fault for index, fault in enumerate(faults)}
        return lambda device: Health(by_name.get(device, "invalid device ordinal"))

    return install


def warnings_in(caplog):
    return [record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING]


def test_every_working_gpu_is_offered(cards, caplog):
    examine = cards("", "")
    assert devices.resolve("auto", examine) == devices.resolve("CUDA", examine) == ["cuda:0", "cuda:1"]
    assert devices.resolve("cuda:1", examine) == ["cuda:1"]
    assert not warnings_in(caplog)
    with pytest.raises(BenchError, match=r"cannot use the device cuda:2 .*invalid device ordinal"):
        devices.resolve("cuda:2", examine)


def test_a_broken_gpu_is_left_out_with_one_notice(cards, caplog):
    assert devices.resolve("auto", cards("too old", "", "too old")) == ["cuda:1"]
    (notice,) = warnings_in(caplog)
    assert "cuda:0, cuda:2: too old" in notice


def test_only_the_gpu_that_will_be_used_is_touched(cards):
    examine, touched = cards("too old", "", ""), []
    assert devices.resolve("cuda", lambda name: touched.append(name) or examine(name), most=1) == ["cuda:1"]
    assert touched == ["cuda:0", "cuda:1"]


def test_the_cause_joins_the_error_and_the_warning_before_it(monkeypatch, recwarn):
    def fail(*_, **__):
        warnings.warn("sm_35 is not\n  supported", stacklevel=1)
        raise RuntimeError("CUDA error: no kernel image\nFor debugging consider passing a flag")

    monkeypatch.setattr(torch, "ones", fail)
    assert devices.examine("cuda:0").fault == "CUDA error: no kernel image; sm_35 is not supported"
    assert not recwarn.list


def test_a_device_that_computes_wrongly_is_refused(monkeypatch):
    assert devices.examine("cpu") == Health()
    monkeypatch.setattr(torch.Tensor, "relu", lambda product: product / 2)
    assert "not 512" in devices.examine("cpu").fault


@without_gpu
@pytest.mark.parametrize(
    ("script", "visible", "warned"),
    [
        ("echo 'GPU 0: a card'", None, True),
        ("echo 'Failed to initialize NVML: Driver/library version mismatch'; exit 18", None, True),
        ("echo 'No devices found.'; exit 6", None, False),
        ("echo 'GPU 0: a card'", "", False),
    ],
)
def test_a_gpu_that_torch_does_not_count_is_mentioned(tmp_path, monkeypatch, caplog, script, visible, warned):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert devices.resolve("auto") == ["cpu"]
    assert len(warnings_in(caplog)) == warned


@without_gpu
def test_a_counted_gpu_that_fails_means_the_cpu_or_an_error(tmp_path, monkeypatch, bench):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    cause = devices.examine("cuda:0").fault.partition(";")[0]
    monkeypatch.setattr(devices, "examine", None)  # The command must leave that to a worker.
    command = ("run", "--methods", "tmc", "--datasets", "wdbc", "--seeds", 7, "--epochs", 1)
    refused = bench(*command, "--results", tmp_path / "r", "--device", "cuda")
    assert (refused.code, refused.err.count(cause), (tmp_path / "r").exists()) == (2, 1, False)
    outcome = bench(*command, "--results", tmp_path / "r")
    assert (outcome.code, outcome.err.count(cause)) == (0, 1)
    assert "device: cpu" in outcome.err


@without_gpu
@pytest.mark.parametrize(
    ("card", "advice"),
    [
        ("535.183.01, 8.0", "For driver 535, run `pip install .*/cu126`"),
        ("580.65.06, 7.0", "/cu126`"),
        ("590.44, 12.0", "/cu130`|This build suits"),
        ("570.1, 12.0", "Update NVIDIA's driver from 570"),
        ("470.256.02, 3.7", "No build of torch serves"),
        ("Driver/library version mismatch", "Install NVIDIA's driver 580"),
    ],
)
def test_long_work_beside_an_unusable_gpu_is_refused_with_what_suits_it(tmp_path, monkeypatch, card, advice):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    devices.refuse_long_work_beside_a_gpu("auto", "cpu", 1e6)  # There is no card yet.
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n[ $1 = -L ] && echo 'GPU 0: a card' || echo '{card}'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    for allowed in (("auto", "cpu", 500), ("cpu", "cpu", 1e6), ("auto", "cuda:1", 1e6)):
        devices.refuse_long_work_beside_a_gpu(*allowed)
    with pytest.raises(BenchError, match=f"about 12 minutes.*({advice}).*--device cpu"):
        devices.refuse_long_work_beside_a_gpu("auto", "cpu", 720)
