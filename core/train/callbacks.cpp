#include "core/train/callbacks.hpp"

#include "core/train/run.hpp"
#include "core/train/watch_schedule.hpp"

namespace mantissa {
namespace {

/// Enough to show the trend, and few enough to be evaluated often.
constexpr Index examples_midway = 500;

}  // namespace

// Often enough to watch, and seldom enough to be cheap. Text takes a forward pass for each byte.
void SampleCallback::after_turn(Run& run) {
  const double interval_ms = std::max(500.0, 20 * last_cost_ms_);
  const bool is_due =
      run.control().milliseconds_since(last_time_) > interval_ms && run.steps() >= last_step_ + 4;
  if (last_step_ > 0 && !is_due) return;
  sample(run);
  run.folder().save_samples(run.record());  // For those who follow the folder.
}

void SampleCallback::sample(Run& run) {
  const auto start = run.control().now();
  if (std::optional<std::string> text = evaluator_.sample_text(run.train_state(), run.gate())) {
    run.record().summary.generated_text = std::move(*text);
    last_cost_ms_ = run.control().milliseconds_since(start);
  } else if (std::optional<Image> samples = evaluator_.sample(run.train_state(), run.gate())) {
    run.record().samples = std::move(*samples);
    run.observer().sampled(run.number(), run.record().samples);
  }
  last_time_ = run.control().now();
  last_step_ = run.steps();
}

Index EvaluationCallback::before_steps(Run& run) {
  RunRecord& record = run.record();
  const Index examples = std::min(record.settings.eval_images, examples_midway);
  if (examples == 0) return Settings::max_steps;
  const Index every = evaluation_interval(record, examples, evaluator_.scoring_flops());
  std::vector<Quality>& progress = record.summary.progress;
  if (run.steps() % every == 0 && run.steps() > (progress.empty() ? 0 : progress.back().step)) {
    if (const auto quality = evaluate(run, examples)) progress.push_back(*quality);
  }
  return round_up(run.steps() + 1, every);
}

void EvaluationCallback::on_end(Run& run) {
  RunSummary& summary = run.record().summary;
  const Index examples = run.record().settings.eval_images;
  if (!run.is_complete() || examples == 0) return;
  if (const std::optional<Quality> quality = evaluate(run, examples)) {
    std::erase_if(summary.progress, [&](const Quality& each) { return each.step == run.steps(); });
    summary.progress.push_back(summary.quality = *quality);
  } else if (run.control().is_stopped()) {
    run.leave_incomplete();
  }
}

std::optional<Quality> EvaluationCallback::evaluate(Run& run, Index examples) {
  std::optional<Quality> quality = evaluator_.evaluate(run.train_state(), examples, run.gate());
  if (quality) quality->step = run.steps();
  return quality;
}

void CheckpointCallback::after_turn(Run& run) {
  const Control& control = run.control();
  const Breakdown& memory = run.record().memory.peak;
  const double cost_ms = std::max(
      last_cost_ms_,
      2e-6 * static_cast<double>(memory[Purpose::Weights] + memory[Purpose::OptimizerState]));
  const auto runs = static_cast<double>(run.context().setup.compiled.size());
  const double interval_ms = std::max(
      50 * runs * cost_ms, std::clamp(control.milliseconds_since(begun_) / 5, 250.0, 60e3));
  if (run.steps_left() == 0 || control.milliseconds_since(last_time_) <= interval_ms) return;
  const auto start = control.now();
  run.checkpoint();
  last_cost_ms_ = control.milliseconds_since(start);
  last_time_ = control.now();
}

}  // namespace mantissa
