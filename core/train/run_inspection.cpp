// What a run does to watch itself: probes, quality and samples. None of it changes its bits.
#include "core/train/evaluation.hpp"
#include "core/train/run.hpp"

namespace mantissa {
namespace {

/// Enough to show the trend, and few enough to be looked at often.
constexpr Index examples_on_the_way = 500;

}  // namespace

void Run::look_in() {
  const Control& control = around_.place.control;
  const RunMetrics& metrics = record_.summary.metrics;
  const Settings& settings = record_.settings;
  if (steps() == 0) return;
  // Samples cost about a sixth of a step: often enough to watch, seldom enough to be cheap.
  const bool samples_are_due =
      control.milliseconds_since(last_sampled_) > 500 && steps() >= last_sampled_step_ + 4;
  if (last_sampled_step_ == 0 || samples_are_due) sample();

  const CompiledModel& compiled = train_state().compiled();
  const double probe_ms = 5 * metrics.step_ms + 2e-6 * static_cast<double>(compiled.state.bytes) +
                          static_cast<double>(compiled.step.taps.size());
  if (settings.probe_every == Settings::probe_as_time_allows && probes_.is_due(metrics, probe_ms)) {
    probes_.note(steps(), probe());
  }

  const Index examples = std::min(settings.eval_images, examples_on_the_way);
  const auto batches = static_cast<double>(ceil_div(examples, settings.batch));
  const double scoring_ms = record_.task == Task::Generation ? 200 : 0;
  if (batches > 0 && evaluations_.is_due(metrics, batches * metrics.step_ms / 3 + scoring_ms)) {
    around_.evaluator.prepare(compiled.model, examples);
    const auto start = control.now();
    evaluate_midway();
    evaluations_.note(steps(), control.milliseconds_since(start));
  }
}

double Run::probe() {
  loop().set_up_next_step();
  if (!prober_ || probed_ != loop().train_state()) {
    prober_.reset();
    probed_ = loop().train_state();
    record_.summary.probe_note = prober_.emplace(*probed_, around_.probe_room).note();
  }
  const auto start = around_.place.control.now();
  const Index step = loop().steps() + 1;
  const bool is_new = record_.probes.empty() || record_.probes.back().step < step;
  if (std::optional<Probe> found = is_new && prober_ ? prober_->probe(gate_) : std::nullopt) {
    found->step = step;
    folder().append(*found);
    around_.observer.probed(number_, *found);
    record_.probes.push_back(std::move(*found));
  }
  symptoms_.corrupt_statistic = corrupt_statistic(train_state());
  return around_.place.control.milliseconds_since(start);
}

void Run::evaluate_midway() {
  const Index examples = std::min(record_.settings.eval_images, examples_on_the_way);
  if (std::optional<Quality> quality = around_.evaluator.evaluate(train_state(), examples, gate_)) {
    quality->step = steps();
    record_.summary.progress.push_back(*quality);
  }
}

void Run::sample() {
  if (record_.task != Task::Generation) return;
  auto samples = draw_samples(train_state(), gate_);
  if (!samples) return;
  record_.samples = std::move(*samples);
  last_sampled_ = around_.place.control.now();
  last_sampled_step_ = steps();
  around_.observer.sampled(number_, record_.samples);
}

bool Run::evaluate_finished() {
  const Index examples = record_.settings.eval_images;
  if (examples == 0) return true;
  if (examples > examples_on_the_way) evaluate_midway();
  std::optional<Quality> quality = around_.evaluator.evaluate(train_state(), examples, gate_);
  if (!quality) return !around_.place.control.is_stopped();
  quality->step = steps();
  record_.summary.quality = *quality;
  if (examples <= examples_on_the_way) record_.summary.progress.push_back(*quality);
  return true;
}

// Broken weights hide what broke them. A run repeats bit for bit, so it is trained again from its
// last checkpoint up to the step before.
void Run::find_the_cause() {
  const RunMetrics& metrics = record_.summary.metrics;
  const bool diverged = record_.summary.status == Status::Diverged;
  const bool has_trouble = diverged || (is_open() && mostly_skips(metrics));
  if (!has_trouble || record_.settings.probe_every == 0 || around_.place.control.is_stopped())
    return;
  if (broken_at_ > 0) {
    prober_.reset();
    probed_.reset();
    TrainLoop& again = loop_.emplace(around_.place, record_.recipe, record_.changes,
                                     record_.pipeline, folder().checkpoint_path());
    while (again.steps() < broken_at_ - 1 && around_.place.control.proceed() &&
           !around_.place.control.is_called()) {
      again.train_until(broken_at_ - 1, [](const StepResult&) { return true; });
    }
  }
  probe();
}

}  // namespace mantissa
