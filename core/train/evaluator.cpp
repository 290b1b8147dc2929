#include "core/train/evaluator.hpp"

#include <numeric>

#include "core/train/batches.hpp"
#include "core/train/gan_evaluator.hpp"
#include "core/train/text_sampler.hpp"

namespace mantissa {
namespace {

/// Sums over everything that is predicted: examples, or their pixels or tokens.
struct Scores {
  double count = 0;
  double loss = 0;
  double correct = 0;  ///< A prediction that holds NaN counts as wrong.
  double squared_error = 0;

  void add_logits(std::span<const double> logits, double label, double smoothing) {
    if (label == ignored_label) return;
    const auto top = std::max_element(logits.begin(), logits.end());
    double sum = 0;
    for (const double logit : logits) sum += std::exp(logit - *top);
    const double mean =
        std::accumulate(logits.begin(), logits.end(), 0.0) / static_cast<double>(logits.size());
    const double labelled = logits[static_cast<std::size_t>(label)];
    count += 1;
    loss +=
        *top + std::log(sum) - (smoothing == 0 ? labelled : std::lerp(labelled, mean, smoothing));
    const bool has_nan =
        std::any_of(logits.begin(), logits.end(), [](double v) { return std::isnan(v); });
    correct += !has_nan && static_cast<double>(top - logits.begin()) == label ? 1 : 0;
  }

  void add_value(LossKind kind, double value, double target) {
    count += 1;
    loss += loss_term(kind, value, target).loss;
    correct += (target > 0.5 ? value > 0 : value <= 0) ? 1 : 0;
    squared_error += std::pow(value - target, 2);
  }

  void add_example(const CompiledModel& compiled, std::span<const double> prediction,
                   std::span<const double> targets) {
    const std::size_t width = prediction.size() / targets.size();
    for (std::size_t place = 0; place < targets.size(); ++place) {
      if (compiled.model.loss == LossKind::CrossEntropy) {
        add_logits(prediction.subspan(place * width, width), targets[place],
                   compiled.options.label_smoothing);
      } else {
        add_value(compiled.model.loss, prediction[place], targets[place]);
      }
    }
  }
};

/// For any model but a GAN. Its metrics are means.
class MeanEvaluator final : public Evaluator {
 public:
  explicit MeanEvaluator(const Dataset& data) : data_(data) {}

  std::optional<Quality> evaluate(TrainState& train_state, Index examples,
                                  const Gate& gate) override {
    const CompiledModel& compiled = train_state.compiled();
    const Model& model = compiled.model;
    std::vector<double> targets(numel(model.target));
    Scores scores;
    for (Index first = 0; first < examples; first += compiled.options.batch) {
      const Index count = std::min(compiled.options.batch, examples - first);
      // An imported model may mix a batch's examples, so its spare rows must not hold stale ones.
      std::vector<Index> rows(model.is_imported ? compiled.options.batch : count);
      for (Index row = 0; row < std::ssize(rows); ++row) rows[row] = first + row % count;
      load_examples(train_state, data_, Split::Test, rows);
      if (!train_state.infer(gate)) return std::nullopt;
      for (Index row = 0; row < count; ++row) {
        decode(model.target_type,
               &train_state.batch().targets[row * std::ssize(targets) * size_of(model.target_type)],
               targets);
        scores.add_example(compiled, train_state.prediction(row), targets);
      }
    }
    Quality quality{.examples = examples, .test_loss = scores.loss / scores.count};
    if (model.task == Task::Classification) {
      quality.accuracy = scores.correct / scores.count;
    } else {
      quality.test_error =
          model.task == Task::Language ? quality.test_loss : scores.squared_error / scores.count;
    }
    return quality;
  }

  std::optional<std::string> sample_text(TrainState& train_state, const Gate& gate) override {
    return train_state.compiled().generation ? generate_text(train_state, data_, gate)
                                             : std::nullopt;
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
