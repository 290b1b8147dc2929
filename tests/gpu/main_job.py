"""The main job: Fashion-MNIST in three precisions, through the real window."""

import tarfile
from pathlib import Path

import torchvision
from harness import Section, record_of, write_launcher

RECIPES = ("fp32", "fp16", "bf16")
# Each device's options, and the accuracy that its runs must exceed. At higher learning rates, the
# test accuracy of so short a run swings by more than the precisions may differ.
SIZES = {
    "cuda": ("--steps 400 --lr 0.0003 --eval-images 2000", 0.7),
    "cpu": ("--width 16 --steps 200 --lr 0.0005 --eval-images 2000", 0.5),
    "stand-in": (
        "--width 8 --resolution 16 --batch 32 --steps 150 --lr 0.002 "
        "--eval-images 500 --probes off",
        0.5,
    ),
}


def window_launcher(section: Section) -> Path | None:
    """A pack brings Qt and its fonts in an archive."""
    build = section.check.build
    if not (build / "bin/mantissa").exists():
        return None
    qt = section.folder / "qt"
    variables: dict[str, object] = {"XDG_CONFIG_HOME": qt, "QT_QPA_PLATFORM": "offscreen"}
    if (build / "qt.tar.xz").exists():
        with tarfile.open(build / "qt.tar.xz") as archive:
            archive.extractall(qt, filter="data")
        (qt / "fonts.conf").write_text(
            f"<fontconfig><dir>{qt}/fonts</dir><cachedir>{qt}/cache</cachedir></fontconfig>"
        )
        variables |= {
            "LD_LIBRARY_PATH": qt / "lib",
            "QT_PLUGIN_PATH": qt / "plugins",
            "FONTCONFIG_FILE": qt / "fonts.conf",
        }
    return write_launcher(build, "mantissa", section.folder, **variables)


def expect_curves(section: Section, picture: Path) -> None:
    pixels = torchvision.io.read_image(str(picture))[:3].int()
    coloured = int((pixels.amax(0) - pixels.amin(0) > 60).sum())
    height, width = pixels.shape[1:]
    section.expect(
        coloured > width * height / 100,
        f"{picture.name}: {width} x {height} pixels, of which {coloured} are in colour",
    )


def window(section: Section) -> None:
    """Fashion-MNIST in FP32, FP16 and BF16, through the window"""
    size, min_accuracy = SIZES[section.check.target]
    out = section.folder / "runs"
    options = f"--data fashion-mnist {size} --precision {','.join(RECIPES)}".split()
    options += ["--device", section.device, "--out", str(out)]
    screenshot, charts = (section.check.results / f"gpu-{n}.png" for n in ("window", "charts"))
    if mantissa := window_launcher(section):
        section.output(mantissa, "--start", "--screenshot", screenshot, *options)
        section.output(mantissa, "export", out, "-o", charts)
        expect_curves(section, screenshot)
        expect_curves(section, charts)
    else:
        section.skip("this build has no window, so mantissa-cli trains the runs")
        section.output(section.cli, "run", *options)

    runs = [record_of(out / recipe)["summary"] for recipe in RECIPES]
    for run in runs:
        share = run["tensor_core_share"]
        section.expect(
            run["status"] == "finished"
            and run["device"].startswith(section.device)
            and run["accuracy"] > max(min_accuracy, runs[0]["accuracy"] - 0.05)
            and (run is runs[0] or run["emulated"] or share >= 0.95),
            f"{run['precision']} on {run['device']}: {run['status']}, accuracy "
            f"{run['accuracy']:.1%}, {run['peak_bytes'] / 2**20:.1f} MiB, {run['step_ms']:.3f} ms"
            + ("" if share is None else f", {share:.0%} on tensor cores"),
        )
