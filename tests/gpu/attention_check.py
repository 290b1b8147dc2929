"""cuDNN's fused attention against Mantissa's own kernel, and against explicit attention."""

import re

from correctness import GPT, VIT, bits
from harness import Section, Summary, column, record_of

OWN_KERNEL = {"MANTISSA_CUDNN_ATTENTION": "0"}
# Atomics would show only where several blocks add to one query, so the sequences are long.
LARGE = {
    "gpt": f"{GPT} --width 512 --heads 8 --context 1024 --batch 8 --precision bf16",
    "vit": f"{VIT} --width 384 --heads 6 --resolution 224 --patch 16 --batch 32 --precision fp16",
}
SMALL = {
    "gpt": f"{GPT} --width 16 --heads 2 --depth 1 --context 8 --batch 4 --precision bf16",
    "vit": f"{VIT} --width 16 --heads 2 --depth 1 --resolution 12 --batch 4 --precision fp16",
}
LAST_PLACE = {"fp16": 2**-10, "bf16": 2**-7}


def attention_engines(run: Summary) -> list[Summary]:
    return [each for each in record_of(run["dir"])["engines"] if ".attention" in each["op"]]


def has_cudnn_attention(section: Section, run: Summary) -> bool:
    device = record_of(run["dir"])["hardware"]
    if section.device == "cpu" or int(device["instruction_set"].removeprefix("sm_")) < 80:
        return False
    version = re.search(r"cuDNN 9\.(\d+)", device["libraries"])
    return version is not None and int(version[1]) >= 19


def compare(section: Section, name: str, size: str) -> None:
    options = f"{size} --steps 12 --optimizer sgd --eval-images 0 --probes off"
    fused, again = (section.train(options)[0] for _ in range(2))
    own = section.train(options, **OWN_KERNEL)[0]
    explicit = section.train(f"{options} --attention explicit")[0]
    section.log(
        f"     {name}: a step takes {fused['step_ms']:.3f} ms, {own['step_ms']:.3f} with "
        f"Mantissa's kernel, and {explicit['step_ms']:.3f} with explicit attention"
    )
    if has_cudnn_attention(section, fused):
        engines = [each["engine"] for each in attention_engines(fused)]
        section.expect(
            engines[0].startswith("cuDNN"),
            f"{name}: its engines are {', '.join(sorted({*engines}))}",
        )
    section.expect(bits(fused) == bits(again), f"{name}: a second run gives the same bits")
    for measure in ("loss", "grad_norm"):
        gaps = [
            abs(float(ours) / float(wanted) - 1)
            for ours, wanted in zip(column(fused, measure), column(own, measure), strict=True)
        ]
        section.expect(
            all(gap < 16 * LAST_PLACE[fused["precision"]] for gap in gaps),
            f"{name}: {measure} is within {max(gaps):.1e} of that with Mantissa's kernel",
        )


def attention(section: Section) -> None:
    """cuDNN's attention against Mantissa's own kernel"""
    # In 16 bits, the section `ops` compares cuDNN's engines with the CPU in place of this kernel.
    doctor = [section.cli, "doctor", "--device", section.device, "--ops", "attention"]
    section.require(*doctor, **OWN_KERNEL)
    for name, size in (LARGE if section.on_gpu else SMALL).items():
        with section.case(name, seconds=60):
            compare(section, name, size)
