#include "core/diagnostics/learning.hpp"

#include <map>

#include "core/runs/spread.hpp"
#include "core/train/train_context.hpp"

namespace mantissa {
namespace {

Range last_quarter(Range steps) {
  return {steps.end - std::max(steps.size() / 4, std::min<Index>(steps.size(), 10)), steps.end};
}

Spread loss_spread(const Trace& trace, Range steps) {
  return spread_of(trace.losses(steps), std::identity());
}

double standard_error(const Spread& spread) {
  return spread.deviation / std::sqrt(static_cast<double>(spread.count));
}

bool is_falling(const Trace& trace) {
  const Index quarter = trace.steps() / 4;
  const Spread earlier = loss_spread(trace, trace.all().piece(1, quarter));
  const Spread later = loss_spread(trace, last_quarter(trace.all()));
  return earlier.mean - later.mean >
         std::max(3 * std::hypot(standard_error(earlier), standard_error(later)),
                  1e-3 * later.mean);
}

/// Of the labels, as smoothed.
double label_entropy(std::span<const double> labels, Index classes, double smoothing) {
  std::map<double, double> shares;
  for (const double label : labels) shares[label] += 1 / static_cast<double>(labels.size());
  const double floor = smoothing / static_cast<double>(classes);
  const auto term = [](double share) { return share > 0 ? -share * std::log(share) : 0; };
  double entropy = static_cast<double>(classes - std::ssize(shares)) * term(floor);
  for (const auto& [label, share] : shares) entropy += term((1 - smoothing) * share + floor);
  return entropy;
}

/// Of the last few thousand examples of these steps, or of fewer with many targets each.
std::vector<double> targets_of(const TrainContext& context, Range steps) {
  constexpr std::size_t max_examples = 4096;
  constexpr std::size_t max_targets = 1 << 20;
  const Setup& setup = context.setup;
  const BoundProgram& step = setup.compiled.front().step;
  std::vector<std::byte> input(step.program[step.inputs].bytes() / setup.settings.step_examples());
  std::vector<std::byte> target(setup.data.target_bytes());
  ExampleOrder order = example_order(setup);
  std::vector<double> targets;
  std::vector<double> own(numel(setup.data.targets().dims));
  const std::size_t enough = std::min(max_examples * own.size(), max_targets);
  for (Index number = steps.end; number-- > steps.begin && targets.size() < enough;) {
    for (const Index example : order.batch(number)) {
      context.data_module.data().read(Split::Train, example, input, target);
      decode(setup.data.targets().type, target.data(), own);
      targets.insert(targets.end(), own.begin(), own.end());
    }
  }
  return targets;
}

/// The loss of the best prediction that is the same for every target.
double constant_loss(const CompiledModel& compiled, std::vector<double> targets) {
  const LossKind loss = compiled.model.loss;
  if (loss == LossKind::CrossEntropy) {
    std::erase(targets, ignored_label);
    return label_entropy(targets, compiled.model.classes(), compiled.options.label_smoothing);
  }
  double best = spread_of(targets, std::identity()).mean;
  if (loss == LossKind::BinaryCrossEntropy)
    best = std::clamp(std::log(best / (1 - best)), -40.0, 40.0);
  if (loss == LossKind::AbsoluteError) {
    const auto median = targets.begin() + std::ssize(targets) / 2;
    std::nth_element(targets.begin(), median, targets.end());
    best = *median;
  }
  return spread_of(targets, [&](double target) { return loss_term(loss, best, target).loss; }).mean;
}

}  // namespace

double first_level(const Trace& trace, Range steps) {
  return loss_spread(trace, {steps.begin, std::min(steps.end, steps.begin + 3)}).mean;
}

double final_level(const Trace& trace, Range steps) {
  return loss_spread(trace, last_quarter(steps)).mean;
}

// A quarter of the control's progress matters while it has made little, and a tenth of its loss
// once it has made much. The floors keep out what two sound runs differ by.
double Lag::tolerance() const {
  return std::max({0.02 * progress, 0.02 * level, std::min(0.25 * progress, 0.1 * level)});
}

Lag lag_of(const Trace& run, const Trace& control, Range steps) {
  Lag lag{.gap = std::numeric_limits<double>::infinity(), .level = final_level(control, steps)};
  lag.progress = std::max(0.0, first_level(control, steps) - lag.level);
  if (run.end() < steps.end || run.failure()) return lag;
  const Range tail = last_quarter(steps);
  std::vector<double> gaps(tail.size());
  std::transform(run.losses(tail).begin(), run.losses(tail).end(), control.losses(tail).begin(),
                 gaps.begin(), std::minus());
  const Spread spread = spread_of(gaps, std::identity());
  if (!std::isfinite(spread.mean)) return lag;
  lag.gap = spread.mean;
  lag.error = standard_error(spread);
  return lag;
}

Guess guess_for(const TrainContext& context) {
  return [&context](Range steps) {
    return constant_loss(context.setup.compiled.front(), targets_of(context, steps));
  };
}

std::optional<Stall> stall_of(const Trace& trace, const Guess& guess) {
  constexpr Index steps_to_worsen = 20;
  constexpr Index steps_to_level_off = 100;
  if (!guess || trace.steps() < steps_to_worsen) return std::nullopt;
  const double level = final_level(trace, trace.all());
  const double first = trace.losses(trace.all()).front();
  const bool is_long = trace.steps() >= steps_to_level_off;
  const bool has_worsened = level > 1.2 * first;
  if (!has_worsened && (!is_long || (trace.surge().step == 0 && is_falling(trace))))
    return std::nullopt;
  // One batch's loss may be low by chance, so a short run must be plainly worse than guessing.
  const double guessed = guess(last_quarter(trace.all()));
  return level > (is_long ? 0.98 : 1.5) * guessed ? std::optional(Stall{level, guessed})
                                                  : std::nullopt;
}

}  // namespace mantissa
