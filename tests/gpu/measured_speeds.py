"""Records the speeds that Mantissa shows to people who have no GPU."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path

from harness import Section, Summary, record_of

FILE = "measured_speeds.csv"
# Of a lesson's settings, those that decide a step's time.
SIZES = ("model", "width", "depth", "data", "resolution", "batch", "optimizer")
KEYS = ("model", "parameters", "resolution", "batch", "precision")
ROW_TEXT = (
    "{model} ({parameters} weights), {resolution} px, batch {batch}, {precision}: "
    "{images_per_second} per second"
)


def experiments(section: Section) -> Iterator[Summary]:
    """The default comparisons, and all that a lesson gives an estimate for a GPU beside."""
    for data in ("fashion-mnist", "shapes"):
        yield {"settings": {"data": data}}
        yield {"settings": {"data": data, "resolution": 64, "batch": 512}}
    for entry in json.loads(section.output(section.cli, "lesson", "--json")):
        lesson = json.loads(section.output(section.cli, "lesson", entry["name"], "--source"))
        base = lesson["experiment"]
        if "gpu" not in base["settings"]:
            continue
        for patch in ({}, *lesson.get("variants", {}).values(), *lesson.get("plans", {}).values()):
            settings = base["settings"] | patch.get("settings", {})
            yield {
                "settings": {key: settings[key] for key in SIZES if key in settings},
                "precisions": patch.get("precisions", base["precisions"]),
                "sweep": base.get("sweep", {}),
            }


def row_of(run: Summary, commit: str) -> Summary:
    record = record_of(run["dir"])
    settings = record["settings"]
    return {
        "gpu": record["hardware"]["name"],
        "model": settings["model"],
        "parameters": record["parameters"],
        **{key: settings[key] for key in ("resolution", "batch", "optimizer")},
        "precision": run["precision"],
        "images_per_second": f"{run['images_per_second']:.4g}",
        "libraries": record["hardware"]["libraries"],
        "commit": commit,
    }


def is_deep(experiment: Summary) -> bool:
    return str(experiment["settings"].get("model")).startswith("resnet")


def measure(section: Section, experiment: Summary) -> Iterator[Summary]:
    steps = 30 if is_deep(experiment) else 300
    if not section.on_gpu:
        steps = 8
        if is_deep(experiment) or experiment["settings"].get("batch", 0) > 64:
            experiment["settings"] |= {"batch": 2, "resolution": 32}
    file = section.folder / "experiment.json"
    file.write_text(json.dumps(experiment))
    # With Adam's default epsilon, pure FP16 would diverge before it was timed.
    options = f"{file} --steps {steps} --adam-eps 0.001 --eval-images 0 --probes off"
    for run in json.loads(section.output(*section.run_command(options, "sweep"))):
        if run["status"] == "does_not_fit" or run["emulated"]:
            continue
        if run["status"] != "finished":
            raise RuntimeError(f"{run['precision']} {run['status']}. {run['reason']}")
        yield row_of(run, section.check.commit)


def write_rows(file: Path, rows: list[Summary]) -> None:
    file.parent.mkdir(exist_ok=True)
    with open(file, "w", newline="") as stream:
        writer = csv.DictWriter(stream, rows[0].keys(), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def measured(section: Section) -> None:
    """The speeds of the default comparison and of the lessons' questions"""
    if section.check.target == "stand-in":
        return section.skip("the stand-in's clock is made up")
    is_published = section.on_gpu and section.check.outcomes.get("ops") != "FAILED"
    own_file = section.folder / "mantissa" / FILE
    rows: dict[tuple[object, ...], Summary] = {}
    for experiment in sorted(experiments(section), key=is_deep):
        with section.case(json.dumps(experiment["settings"]), seconds=45):
            for row in measure(section, experiment):
                if rows.setdefault(tuple(row[key] for key in KEYS), row) is row:
                    section.log(ROW_TEXT.format(**row))
                for file in [own_file, *[section.check.results / FILE] * is_published]:
                    write_rows(file, list(rows.values()))
    if is_published:
        section.log(f"{len(rows)} speeds are in {FILE}, which belongs in resources/.")
    else:
        section.log(f"{FILE} is written only on a GPU that has not failed the section ops.")
    plan = [section.cli, "plan", "--device", "cpu", "--json"]
    shown = json.loads(section.output(*plan, XDG_CONFIG_HOME=str(section.folder)))[0]
    section.expect("measured" in shown, f"the planner shows {shown.get('measured')}")
