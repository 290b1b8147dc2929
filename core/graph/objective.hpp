// What a model is trained for: its training step, its losses, its defaults and its quality metric.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace mantissa {

class StepBuilder;

/// Names an objective in files.
enum class Task : std::uint8_t { Classification, Regression, Generation, Language };

class Objective {
 public:
  struct Metric {
    std::string_view title;       ///< For an axis or a column.
    std::string_view noun;        ///< For a sentence.
    std::string_view short_name;  ///< Before a number in a table.
    /// In percent, where higher is better. Any other metric is an error, compared by its ratio.
    bool is_accuracy = false;
  };

  struct Traits {
    /// The names of its parameter groups. Each has a network, an optimizer and a loss of its own.
    std::vector<std::string_view> groups;
    Metric metric;
    bool generates_images = false;  ///< It then needs no targets.
    double adam_learning_rate = 1e-3;
    double adam_beta1 = 0.9;
  };

  explicit Objective(Traits own) : traits(std::move(own)) {}
  virtual ~Objective() = default;

  /// Writes one step as a PyTorch training loop would: forward passes, losses, optimizer steps.
  virtual void training_step(StepBuilder& step) const = 0;
  /// The same work in the order that most PyTorch code has, for the planner's estimates.
  virtual void pytorch_step(StepBuilder& step) const { training_step(step); }
  /// Writes the forward pass whose output is evaluated.
  virtual void predict(StepBuilder& step) const = 0;

  const Traits traits;
};

const Objective& objective_of(Task task);

inline const Objective::Traits& traits_of(Task task) {
  return objective_of(task).traits;
}

}  // namespace mantissa
