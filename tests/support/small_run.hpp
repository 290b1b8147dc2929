// A trainer with its plan and data, for tests that take single steps.
#pragma once

#include <numeric>

#include "core/step/evaluation.hpp"
#include "core/step/weights.hpp"
#include "core/train/setup.hpp"
#include "tests/support/helpers.hpp"

namespace mantissa::test {

inline const Gate always = [](std::size_t) { return true; };

struct SmallRun {
  /// For the experiment's first precision.
  explicit SmallRun(const Experiment& experiment, Backend& backend = cpu())
      : setup(plan_experiment(experiment, backend)),
        data(open_examples(setup)),
        trainer(setup.plans.front(), backend, setup.settings.learning_rate) {
    initialise_weights(trainer, 0);
  }

  /// Always on the first batch.
  std::optional<StepMetrics> try_step(const Gate& gate) {
    std::vector<Index> rows(setup.settings.batch);
    std::iota(rows.begin(), rows.end(), 0);
    load_examples(trainer, *data, Split::Train, rows);
    load_noise(trainer, RandomStream(0, Draw::Noise, 0));
    return step_on_loaded_batch(gate);
  }

  std::optional<StepMetrics> step_on_loaded_batch(const Gate& gate = always) {
    if (!trainer.begin_step(gate)) return std::nullopt;
    return trainer.finish_step().metrics;
  }

  StepMetrics step(const Gate& gate = always) { return try_step(gate).value_or(StepMetrics{}); }

  const std::vector<Parameter>& parameters() const { return setup.plans.front().model.parameters; }
  Range items(std::size_t parameter) const { return {0, parameters()[parameter].shape.n}; }

  std::vector<std::vector<double>> weights() const {
    std::vector<std::vector<double>> all;
    all.reserve(parameters().size());
    for (std::size_t i = 0; i < parameters().size(); ++i)
      all.push_back(trainer.read_parameter(i, items(i)));
    return all;
  }

  Setup setup;
  std::unique_ptr<Dataset> data;
  Trainer trainer;
};

}  // namespace mantissa::test
