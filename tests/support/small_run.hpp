// A `TrainState` with its compiled model and data, for tests that take single steps.
#pragma once

#include <numeric>

#include "core/train/batches.hpp"
#include "core/train/setup.hpp"
#include "core/train/weights.hpp"
#include "tests/support/helpers.hpp"

namespace mantissa::test {

inline const Gate always = [](std::size_t) { return true; };

struct SmallRun {
  /// For the experiment's first precision.
  explicit SmallRun(const Experiment& experiment, Backend& backend = cpu())
      : setup(plan_experiment(experiment, backend)),
        data(open_examples(setup)),
        train_state(setup.compiled.front(), backend, setup.settings.learning_rate) {
    initialise_weights(train_state, 0);
  }

  /// Always on the first batch.
  std::optional<StepMetrics> try_step(const Gate& gate) {
    std::vector<Index> rows(setup.settings.batch);
    std::iota(rows.begin(), rows.end(), 0);
    load_examples(train_state, *data, Split::Train, rows);
    load_noise(train_state, RandomStream(0, Draw::Noise, 0));
    return step_on_loaded_batch(gate);
  }

  std::optional<StepMetrics> step_on_loaded_batch(const Gate& gate = always) {
    if (!train_state.begin_step(gate)) return std::nullopt;
    return train_state.finish_step().metrics;
  }

  StepMetrics step(const Gate& gate = always) { return try_step(gate).value_or(StepMetrics{}); }

  const std::vector<Parameter>& parameters() const {
    return setup.compiled.front().model.parameters;
  }
  Range items(std::size_t parameter) const { return train_state.items_of(parameter); }

  std::vector<std::vector<double>> weights() const {
    std::vector<std::vector<double>> all;
    all.reserve(parameters().size());
    for (std::size_t i = 0; i < parameters().size(); ++i)
      all.push_back(train_state.read_parameter(i, items(i)));
    return all;
  }

  Setup setup;
  std::unique_ptr<Dataset> data;
  TrainState train_state;
};

}  // namespace mantissa::test
