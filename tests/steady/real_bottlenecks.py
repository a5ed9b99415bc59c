"""What limits the usual step of each program in tests/real, on an H100 with a fast host of 16 cores.

These are predictions from the source, made without a trace or a look at the detectors. They are model-labelled.
"""

# The program's name -> (the acceptable causes, best first; the reason).
BOTTLENECKS: dict[str, tuple[tuple[str, ...], str]] = {
    "compiled_graphs": (
        ("gpu-bound",),
        "Eight graph replays of about 0.4 TFLOP of bf16 products each are queued ahead of a single wait."),
    "compiled_scoring": (
        ("gpu-bound",),
        "Four bf16 products of 1.1 TFLOP each take about ten launches and one wait."),
    "cupy_spectra": (
        ("gpu-bound",),
        "An fp32 covariance product of 275 GFLOP and passes over 256 MB hide the launches of the power iteration."),
    "ddp_training": (
        ("collective-bound",),
        "A rank computes for about a millisecond, then all-reduces over sockets with a peer that shares its GPU."),
    "flax_training": (
        ("host-bound",),
        "The GPU's 2 ms of work start only after the host has staged 16 MB and nnx.jit has walked the model."),
    "generation_server": (
        ("launch-bound", "host-bound"),
        "Two eager layers at batch size 1 launch dozens of tiny kernels a token, amid the Python of generate()."),
    "graph_classification": (
        ("host-bound", "input-wait"),
        "A loader without workers collates 192 graphs in Python while the GPU idles after loss.item()."),
    "lightning_autoencoder": (
        ("host-bound", "input-wait"),
        "A loader without workers fetches 512 samples one by one, and Lightning adds hooks, for 1 ms of GPU work."),
    "numba_heat": (
        ("gpu-bound",),
        "Each of 24 sweeps moves 768 MB, which takes several times as long as its launch, and there is one wait."),
    "sentence_embedding": (
        ("host-bound", "gpu-bound"),
        "Tokenising, padding and converting 64 texts probably outlasts the 6 ms or so of fp32 products."),
    "stream_pipeline": (
        ("gpu-bound",),
        "With two frames in flight, 48 passes over 384 MB keep the compute stream full and hide both copies."),
    "trainer_checkpoints": (
        ("gpu-bound",),
        "Over 0.6 TFLOP of plain fp32 products a step outweigh the Trainer's own work, and it seldom logs or saves."),
    "vision_training": (
        ("gpu-bound",),
        "Four workers easily supply the tiny crops, which the GPU scales up to 208 pixels for a ResNet at batch 128."),
}
