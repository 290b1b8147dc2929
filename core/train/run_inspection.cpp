// What a run does to watch itself: probes, quality and samples. None of it changes its bits.
#include "core/step/evaluation.hpp"
#include "core/train/run.hpp"

namespace mantissa {
namespace {

/// Enough to show the trend, and few enough to be looked at often.
constexpr Index examples_on_the_way = 500;

}  // namespace

void Run::look_in() {
  const Control& control = around_.place.control;
  const StepFigures& figures = record_.summary.figures;
  const Settings& settings = record_.settings;
  if (steps() == 0) return;
  // Samples cost about a sixth of a step: often enough to watch, seldom enough to be cheap.
  const bool samples_are_due =
      control.milliseconds_since(last_sampled_) > 500 && steps() >= last_sampled_step_ + 4;
  if (last_sampled_step_ == 0 || samples_are_due) sample();

  const RunPlan& plan = trainer().plan();
  const double probe_ms = 5 * figures.step_ms + 2e-6 * static_cast<double>(plan.state.bytes) +
                          static_cast<double>(plan.step.taps.size());
  if (settings.probe_every == Settings::probe_as_time_allows && probes_.is_due(figures, probe_ms)) {
    probes_.note(steps(), probe());
  }

  const Index examples = std::min(settings.eval_images, examples_on_the_way);
  const auto batches = static_cast<double>(ceil_div(examples, settings.batch));
  const double scoring_ms = record_.task == Task::Generation ? 200 : 0;
  if (batches > 0 && examinations_.is_due(figures, batches * figures.step_ms / 3 + scoring_ms)) {
    around_.examiner.prepare(plan.model, examples);
    const auto start = control.now();
    examine_on_the_way();
    examinations_.note(steps(), control.milliseconds_since(start));
  }
}

double Run::probe() {
  stepper().set_up_next_step();
  if (!prober_ || probed_ != stepper().trainer()) {
    prober_.reset();
    probed_ = stepper().trainer();
    record_.summary.probe_note = prober_.emplace(*probed_, around_.probe_room).note();
  }
  const auto start = around_.place.control.now();
  const Index step = stepper().steps() + 1;
  const bool is_new = record_.probes.empty() || record_.probes.back().step < step;
  if (std::optional<Probe> found = is_new && prober_ ? prober_->probe(gate_) : std::nullopt) {
    found->step = step;
    folder().append(*found);
    around_.observer.probed(number_, *found);
    record_.probes.push_back(std::move(*found));
  }
  symptoms_.corrupt_statistic = corrupt_statistic(trainer());
  return around_.place.control.milliseconds_since(start);
}

void Run::examine_on_the_way() {
  const Index examples = std::min(record_.settings.eval_images, examples_on_the_way);
  if (std::optional<Quality> quality = around_.examiner.examine(trainer(), examples, gate_)) {
    quality->step = steps();
    record_.summary.progress.push_back(*quality);
  }
}

void Run::sample() {
  if (record_.task != Task::Generation) return;
  auto samples = draw_samples(trainer(), gate_);
  if (!samples) return;
  record_.samples = std::move(*samples);
  last_sampled_ = around_.place.control.now();
  last_sampled_step_ = steps();
  around_.observer.sampled(number_, record_.samples);
}

bool Run::examine_finished() {
  const Index examples = record_.settings.eval_images;
  if (examples == 0) return true;
  if (examples > examples_on_the_way) examine_on_the_way();
  std::optional<Quality> quality = around_.examiner.examine(trainer(), examples, gate_);
  if (!quality) return !around_.place.control.is_stopped();
  quality->step = steps();
  record_.summary.quality = *quality;
  if (examples <= examples_on_the_way) record_.summary.progress.push_back(*quality);
  return true;
}

// Broken weights hide what broke them. A run repeats bit for bit, so it is trained again from its
// last checkpoint up to the step before.
void Run::find_the_cause() {
  const StepFigures& figures = record_.summary.figures;
  const bool diverged = record_.summary.status == Status::Diverged;
  const bool has_trouble = diverged || (is_open() && mostly_skips(figures));
  if (!has_trouble || record_.settings.probe_every == 0 || around_.place.control.is_stopped())
    return;
  if (broken_at_ > 0) {
    prober_.reset();
    probed_.reset();
    Stepper& again = stepper_.emplace(around_.place, record_.recipe, record_.changes,
                                      record_.pipeline, folder().checkpoint_path());
    while (again.steps() < broken_at_ - 1 && around_.place.control.proceed() &&
           !around_.place.control.is_called()) {
      again.train_until(broken_at_ - 1, [](const StepResult&) { return true; });
    }
  }
  probe();
}

}  // namespace mantissa
