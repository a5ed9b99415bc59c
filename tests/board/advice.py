"""Which fixes apply to which trouble, for rule 4. The table is model-labelled."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Advice:
    """The ids that a first fix may have, and what it must name if one id serves several frameworks."""
    ids: tuple[str, ...]
    names: str = ""

    def applies(self, fix: dict[str, Any]) -> bool:
        return fix["id"] in self.ids and self.names in fix["text"]


def one(fix: str, names: str = "") -> Advice:
    return Advice((fix,), names)


NEW_SHAPES = ("pad-shapes", "warm-up-shapes", "mark-dynamic", "no-cudnn-attention", "no-cudnn-benchmark",
              "bucket-autotune-key")

ADVICE = {
    "cold-start": one("start-cuda-early", "cudaFree(0)"),
    "ptx-only": one("build-for-gpu", "-gencode"),
    "warm-up": one("warm-up"),
    "load-ahead": Advice(("load-kernels-early", "eager-loading")),
    "stack-limit": one("set-stack-limit", "cudaLimitStackSize"),
    "constexpr": one("stop-specialising", "constexpr"),
    "new-shapes": Advice(NEW_SHAPES),
    "graph-upload": one("upload-graph-early"),
    "graph-rebuilt": one("update-graph"),
    "new-function": one("compile-once", "jax.jit"),
    "preemption": one("pin-thread"),
    "cpu-quota": one("raise-cpu-quota"),
    "sleep": one("wait-in-background"),
    "child": one("child-in-background"),
    "host-work": one("work-in-background"),
    "checkpoint": one("save-in-background"),
    # Another thread would hold the GIL just the same.
    "gil": one("move-to-process"),
    "growing-heap": one("stop-collecting"),
    # Freezing the heap also shortens a collection that the program asks for.
    "explicit-collection": Advice(("freeze-heap", "stop-collecting")),
    "empty-cache": one("keep-allocator-cache", "empty_cache"),
    "free-all-blocks": one("keep-allocator-cache", "free_all_blocks"),
    "allocation": one("reuse-memory"),
    "out-of-memory": one("expandable-segments"),
    "other-thread": one("reuse-resource"),
    "gpu-shared": one("own-gpu"),
    "power-cap": one("check-power"),
    "queue-full": one("none"),
    "fresh-memory": one("reuse-host-memory"),
    "managed-memory": one("prefetch-managed"),
    "default-stream": one("avoid-default-stream"),
    "idle-wake": one("stay-awake"),
    "pageable-copy": one("pin-host-memory"),
    "offset": Advice(("align-offsets", "align-data")),
    "odd-dimension": one("pad-dimension"),
    "computed-address": one("find-access"),
    "few-workers": one("more-workers"),
    "frequent-sync": one("fetch-less-often"),
    # A hang has no fix, but a place to look.
    "endless-kernel": one("investigate", "kernel"),
    "endless-wait": one("investigate", "wait"),
}
