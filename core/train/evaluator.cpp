#include "core/train/evaluator.hpp"

#include <cstring>
#include <numeric>

#include "core/train/batches.hpp"
#include "core/train/gan_evaluator.hpp"

namespace mantissa {
namespace {

template <class T>
T target_of(const Batch& batch, Index row) {
  T target{};
  std::memcpy(&target, &batch.targets[row * sizeof target], sizeof target);
  return target;
}

/// A prediction that holds NaN counts as wrong.
double is_correct(const std::vector<double>& logits, const Batch& batch, Index row) {
  if (std::any_of(logits.begin(), logits.end(), [](double v) { return std::isnan(v); })) return 0;
  const Index chosen = std::max_element(logits.begin(), logits.end()) - logits.begin();
  return chosen == target_of<std::int32_t>(batch, row) ? 1 : 0;
}

double error_squared(const std::vector<double>& prediction, const Batch& batch, Index row) {
  return std::pow(prediction.front() - target_of<double>(batch, row), 2);
}

double cross_entropy(const std::vector<double>& logits, const Batch& batch, Index row,
                     double smoothing) {
  const double top = *std::max_element(logits.begin(), logits.end());
  double sum = 0;
  for (const double logit : logits) sum += std::exp(logit - top);
  const double mean =
      std::accumulate(logits.begin(), logits.end(), 0.0) / static_cast<double>(logits.size());
  return top + std::log(sum) -
         std::lerp(logits.at(target_of<std::int32_t>(batch, row)), mean, smoothing);
}

/// For a classifier or a regression, whose metrics are means over the examples.
class MeanEvaluator final : public Evaluator {
 public:
  explicit MeanEvaluator(const Dataset& data) : data_(data) {}

  std::optional<Quality> evaluate(TrainState& train_state, Index examples,
                                  const Gate& gate) override {
    const CompiledModel& compiled = train_state.compiled();
    const bool classifies = compiled.model.task == Task::Classification;
    const Batch& batch = train_state.batch();
    double correct = 0;
    double loss = 0;
    for (Index first = 0; first < examples; first += compiled.options.batch) {
      std::vector<Index> rows(std::min(compiled.options.batch, examples - first));
      std::iota(rows.begin(), rows.end(), first);
      load_examples(train_state, data_, Split::Test, rows);
      if (!train_state.infer(gate)) return std::nullopt;
      for (Index row = 0; row < std::ssize(rows); ++row) {
        const std::vector<double> prediction = train_state.prediction(row);
        correct += classifies ? is_correct(prediction, batch, row) : 0;
        loss += classifies ? cross_entropy(prediction, batch, row, compiled.options.label_smoothing)
                           : error_squared(prediction, batch, row);
      }
    }
    Quality quality{.examples = examples, .test_loss = loss / static_cast<double>(examples)};
    if (classifies) {
      quality.accuracy = correct / static_cast<double>(examples);
    } else {
      quality.test_error = quality.test_loss;
    }
    return quality;
  }

 private:
  const Dataset& data_;
};

}  // namespace

std::unique_ptr<Evaluator> evaluator_for(const Model& model, const Dataset& data,
                                         const DataInfo& info) {
  if (model.task == Task::Generation)
    return std::make_unique<GanEvaluator>(model.input(), data, info);
  return std::make_unique<MeanEvaluator>(data);
}

}  // namespace mantissa
