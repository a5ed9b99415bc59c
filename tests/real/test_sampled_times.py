"""Level light, with its sampled launches, gives the answers of level full. Each pair ran on one H200."""
import pytest

from harness import RECORDINGS, TESTS, report

REAL = ["compiled_graphs", "compiled_scoring", "cupy_spectra", "flax_training", "generation_server",
        "graph_classification", "lightning_autoencoder", "numba_heat", "sentence_embedding", "stream_pipeline",
        "trainer_checkpoints", "vision_training"]
PAIRS = {**{name: TESTS / f"real/recordings/{name}.0" for name in REAL},
         **{name: RECORDINGS / f"sampled/{name}" for name in ("gather", "idle", "queued")}}


def both(name):
    return [report(f"{PAIRS[name]}.{level}.ctrace") for level in ("light", "full")]


def of_kind(found, kind):
    return [one for one in found["findings"] if one["kind"] == kind]


@pytest.mark.parametrize("name", PAIRS)
def test_busy_share(name):
    light, full = (found["steps"][0] for found in both(name))
    assert (light["gpu_busy_basis"], full["gpu_busy_basis"]) == ("sampled", "measured")
    assert light["gpu_busy"] == pytest.approx(full["gpu_busy"], abs=0.05)
    assert light["gpu_busy_low"] <= light["gpu_busy"] <= light["gpu_busy_high"]


# In flax_training, the steps before its graph's first sample have no estimate.
@pytest.mark.parametrize("name", [name for name in PAIRS if name != "flax_training"])
def test_budget_leaves_out_host_time_beside_sampled_work(name):
    light, full = ({one["category"]: one["share"] for one in found["steps"][0]["budget"]} for found in both(name))
    for category in "gpu", "launch", "host", "input":
        assert light.get(category, 0) == pytest.approx(full.get(category, 0), abs=0.05), category


WIDE = {"sentence_embedding": pytest.mark.xfail(strict=True, reason="its shapes keep changing, and 4 s give 12 points")}


@pytest.mark.parametrize("name", [pytest.param(name, marks=WIDE.get(name, ())) for name in PAIRS])
def test_interval_is_under_ten_points(name):
    light = report(f"{PAIRS[name]}.light.ctrace")["steps"][0]
    assert light["gpu_busy_high"] < light["gpu_busy_low"] + 0.1


@pytest.mark.parametrize("name", PAIRS)
def test_bottleneck_and_top_kernels(name):
    light, full = both(name)
    assert len({of_kind(found, "bottleneck")[0]["causes"][0]["cause"] for found in (light, full)}) == 1
    sampled, measured = ({one["kernel"] for one in found["steps"][0]["kernels"][:3]} for found in (light, full))
    assert sampled == measured


def test_interval_allows_for_another_process_on_the_gpu():
    light, full = (report(TESTS / f"real/recordings/ddp_training.0.{level}.ctrace") for level in ("light", "full"))
    assert len(light["steps"]) == len(full["steps"]) == 2
    for sampled, measured in zip(*(sorted(found["steps"], key=lambda one: one["rank"]) for found in (light, full))):
        assert sampled["gpu_busy_low"] <= measured["gpu_busy"] <= sampled["gpu_busy_high"]
    assert {of_kind(found, "bottleneck")[0]["causes"][0]["cause"] for found in (light, full)} == {"collective-bound"}


@pytest.mark.parametrize("name", ["idle", "queued"])
def test_error_of_the_events_is_taken_off(name):
    (light,), (full,) = (found["steps"][0]["kernels"] for found in both(name))
    assert light["basis"] == "sampled" and light["low_ms"] <= full["ms"] <= light["high_ms"]
    assert light["ms"] == pytest.approx(full["ms"], abs=0.001 * full["count"])


def test_misalignment():
    (light,), (full,) = (of_kind(found, "misaligned") for found in both("gather"))
    assert light["times_basis"] == "sampled" and light["lost_ms"] == pytest.approx(full["lost_ms"], rel=0.15)
    assert light["worst_ms"] / light["typical_ms"] == pytest.approx(full["worst_ms"] / full["typical_ms"], rel=0.15)
