// The parts of an exported PyTorch script.
#pragma once

#include "core/experiments/export/script.hpp"
#include "core/runs/resolve.hpp"

namespace mantissa {

/// Defines `load_splits`, which reads and preprocesses the data.
void add_data_code(const Resolved& resolved, Script& script);

/// Defines `make_model`.
void add_model_code(const Resolved& resolved, Script& script);

/// Defines a class for each recipe, with `forward` and `update`, and lists them in `TRAINERS`.
void add_trainer_code(const Resolved& resolved, std::span<const Recipe> recipes, Script& script);

}  // namespace mantissa
