# Training each recipe in turn.
import argparse
import json
from pathlib import Path
from typing import Any

import torch
from batches import batch_indices, load_data
from exported import METRIC, SEED, STEPS, TRAINERS, Training, augmented, make_model
from rates import set_rate
from torch.utils.data import DataLoader


def train(training: Training, batches: DataLoader, steps: int) -> list[dict[str, float]]:
    """Returns each step's losses."""
    history: list[dict[str, float]] = []
    taken = training.steps((augmented(x, step), y) for step, (x, y) in enumerate(batches))
    for step in range(steps):
        for trainer in training.trainers:
            set_rate(trainer.optimizer, step, steps)
        history.append(next(taken))
        if step == 0 or (step + 1) % max(1, steps // 10) == 0:
            losses = ", ".join(f"{name} {value:.4g}" for name, value in history[-1].items())
            print(f"  step {step + 1}: {losses}", flush=True)
    return history


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains a model that Mantissa exported.")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--workers", type=int, default=0, help="processes that load the data")
    parser.add_argument("--out", type=Path, help="a folder for each recipe's weights and metrics")
    options = parser.parse_args()
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)

    train_data, test_data = load_data()
    for name, make_trainer in TRAINERS.items():
        print(f"{make_trainer.title} on {options.device}")
        torch.manual_seed(SEED)
        model = make_model()
        training = Training(model, make_trainer, options.device)
        indices = batch_indices(len(train_data), options.steps)
        batches = DataLoader(train_data, batch_sampler=indices, num_workers=options.workers)
        metrics: dict[str, Any] = {"steps": train(training, batches, options.steps)}
        if len(test_data) > 0:
            model.eval()
            with torch.no_grad():
                metrics[METRIC] = training.evaluate(test_data)
            print(f"  {METRIC} on {len(test_data)} test examples: {metrics[METRIC]:.4g}")
        if options.out:
            torch.save(model.state_dict(), options.out / f"{name}.pt")
            (options.out / f"{name}.json").write_text(json.dumps(metrics))


if __name__ == "__main__":
    main()
