// The changes to a run that a diagnosis tries, and the run that a fix stands for.
#pragma once

#include "core/graph/model.hpp"
#include "core/runs/record.hpp"

namespace mantissa {

struct Variant {
  Fix fix;
  std::string phrase;  ///< It follows "With": `Adam's state in FP32`.
};

/// What a recipe can keep in low precision, in the order in which they are raised.
enum class Part : std::uint8_t { Weights, Optimizer, Gradients, Norm, Activations };

inline constexpr std::array all_parts{Part::Weights, Part::Optimizer, Part::Gradients, Part::Norm,
                                      Part::Activations};

Variant as_it_ran(const RunRecord& run);
/// The control: FP32, with no loss scale.
Variant in_fp32();
Variant in_bf16();

/// `base` with one more part raised. Empty if that would change nothing.
std::optional<Variant> raised(const Variant& base, Part part, const RunRecord& run,
                              const Model& model);
Variant with_layers_raised(const RunRecord& run, const std::vector<std::string>& keys);
Variant with_learning_rate(const Variant& base, double rate);

/// The usual fixes for a fault of precision, those that cost least first.
std::vector<Variant> usual_fixes(FindingKind kind, const RunRecord& run, const Model& model);

/// The run's changes, but for those that the fix replaces.
std::vector<Change> changes_under(const RunRecord& run, const Fix& fix);
/// The run again from its start, fixed.
Experiment fixed_experiment(const RunRecord& run, const Fix& fix);

}  // namespace mantissa
