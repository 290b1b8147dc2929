// A sweep of any size that never trained, for tests and benchmarks of charts and reports.
#pragma once

#include <cmath>

#include "core/experiments/cells.hpp"
#include "core/experiments/results.hpp"
#include "tests/support/helpers.hpp"

namespace mantissa::test {

/// The cells of pure FP16 diverged, and have a finding.
inline Results made_up_sweep(const Experiment& experiment) {
  const Sweep sweep{experiment, cells_of(experiment)};
  Results results{.sweep = sweep};
  for (const Cell& cell : sweep.cells) {
    const auto number = static_cast<double>(results.runs.size());
    std::vector<double> losses(experiment.settings.steps);
    for (double step = 0; double& loss : losses) {
      step += 1;
      loss = 2 / (1 + step / (5 + number / 40)) + 0.05 * (1 + std::sin(step * step + number));
    }
    RunRecord& run = results.runs.emplace_back(made_up_run(cell.recipe.name, losses));
    run.settings = cell.settings;
    run.work = {
        .matmul_flops = 4e9, .matmul_values = 1e7, .other_values = 6e7, .ops = 47, .casts = 10};
    run.folder = fs::path("/sweep") / cell.name;
    if (cell.recipe.name == "fp16-pure") {
      run.summary.status = Status::Diverged;
      run.summary.findings.push_back(
          {.kind = FindingKind::OptimizerUnderflow, .text = "Its second moment is zero."});
    } else {
      run.summary.quality = {.step = 100, .examples = 1000, .accuracy = 1 - losses.back() / 2};
      run.summary.progress = {{.step = 50, .examples = 1000, .accuracy = 0.3}, run.summary.quality};
    }
  }
  return results;
}

/// Four precisions, ten batches and a learning rate for every 40 `cells`, with 100 steps each.
inline Results made_up_sweep(Index cells) {
  Experiment experiment = small_experiment("cnn", {"fp32", "fp16", "bf16", "fp16-pure"});
  experiment.settings.steps = 100;
  for (Index batch = 1; batch <= 10; ++batch) experiment.grid.batches.push_back(8 * batch);
  for (Index rate = 1; rate <= cells / 40; ++rate)
    experiment.grid.learning_rates.push_back(static_cast<double>(rate) / 10'000);
  return made_up_sweep(experiment);
}

/// One, three or eight precisions, or else a sweep of four over four batches and three seeds. Only
/// the last two have any run that diverged, and only if `diverges`.
inline Results made_up_runs(int count, bool diverges = true) {
  const char* risky = diverges ? "fp16-pure" : "fp64";
  std::vector<std::string> precisions{"fp32", "fp16",        "bf16",      risky,
                                      "tf32", "fp16-master", "bf16-pure", "fp8"};
  precisions.resize(count == 48 ? 4 : count);
  Experiment experiment = small_experiment("cnn", precisions);
  experiment.settings.steps = 100;
  if (count == 48) {
    experiment.seeds = 3;
    experiment.grid.batches = {16, 32, 64, 128};
  }
  Results results = made_up_sweep(experiment);
  if (count != 48) results.sweep.reset();
  return results;
}

}  // namespace mantissa::test
