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

/// For a metric that is the mean of a score for each example.
class MeanEvaluator final : public Evaluator {
 public:
  using Score = double (*)(const std::vector<double>& prediction, const Batch& batch, Index row);

  MeanEvaluator(const Dataset& data, Score score, double Quality::*metric)
      : data_(data), score_(score), metric_(metric) {}

  std::optional<Quality> evaluate(TrainState& train_state, Index examples,
                                  const Gate& gate) override {
    const Index batch = train_state.compiled().options.batch;
    double total = 0;
    for (Index first = 0; first < examples; first += batch) {
      std::vector<Index> rows(std::min(batch, examples - first));
      std::iota(rows.begin(), rows.end(), first);
      load_examples(train_state, data_, Split::Test, rows);
      if (!train_state.infer(gate)) return std::nullopt;
      for (Index row = 0; row < std::ssize(rows); ++row)
        total += score_(train_state.prediction(row), train_state.batch(), row);
    }
    Quality quality{.examples = examples};
    quality.*metric_ = total / static_cast<double>(examples);
    return quality;
  }

 private:
  const Dataset& data_;
  Score score_;
  double Quality::*metric_;
};

}  // namespace

std::unique_ptr<Evaluator> evaluator_for(const Model& model, const Dataset& data,
                                         const DataInfo& info) {
  switch (model.task) {
    case Task::Classification: break;
    case Task::Regression:
      return std::make_unique<MeanEvaluator>(data, error_squared, &Quality::test_error);
    case Task::Generation: return std::make_unique<GanEvaluator>(model.input(), data, info);
  }
  return std::make_unique<MeanEvaluator>(data, is_correct, &Quality::accuracy);
}

}  // namespace mantissa
