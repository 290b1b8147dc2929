#include "core/train/run.hpp"

#include "core/train/evaluation.hpp"
#include "core/train/weights.hpp"

namespace mantissa {
namespace {

RunRecord new_record(const Setup& setup, const RunPlan& plan, DeviceInfo device) {
  const std::vector<Format>& native = device.native_formats;
  const bool emulated = std::count(native.begin(), native.end(), plan.recipe.operands) == 0;
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return {.settings = setup.settings,
          .recipe = plan.recipe,
          .task = plan.model.task,
          .parameters = plan.model.trained_values(),
          .data_credit = setup.data.credit,
          .device = std::move(device),
          .emulated = emulated,
          .memory = plan.memory,
          .created_us = std::chrono::duration_cast<std::chrono::microseconds>(now).count()};
}

}  // namespace

Run::Run(const Surroundings& surroundings, std::size_t number, const std::filesystem::path& parent)
    : around_(surroundings),
      number_(number),
      record_(new_record(around_.setup, around_.setup.plans[number], around_.backend.info())),
      folder_(parent, record_),
      gate_([&control = around_.control](std::size_t) { return control.proceed(); }),
      order_(around_.setup.data.train_examples, record_.settings.batch, record_.settings.seed,
             record_.settings.shuffle),
      statistics_(record_.settings.batch),
      divergence_(record_.task, record_.recipe.loss_scale) {
  record_.folder = folder_.path();
  folder_.save(record_);
}

Index Run::steps_left() const {
  return is_open() ? record_.settings.steps - record_.summary.figures.steps : 0;
}

template <class Work>
void Run::attempt(const Work& work) {
  const auto fail = [&](std::string reason) {
    if (record_.summary.status == Status::Failed) return;  // The first fault is the cause.
    record_.summary.status = Status::Failed;
    record_.summary.reason = std::move(reason);
  };
  try {
    work();
  } catch (const std::bad_alloc&) {
    fail("The memory ran out. Close other programs, or lower the batch.");
  } catch (const std::exception& error) {
    fail(error.what());
  }
}

void Run::take_turn(Index steps) {
  attempt([&] {
    if (!trainer_) begin();
    for (Index step = 0; step < steps && steps_left() > 0; ++step) {
      if (!train_step()) return;
    }
    // Samples cost about a sixth of a step: often enough to watch, seldom enough to be cheap.
    const bool due = around_.control.milliseconds_since(last_sampled_) > 500 &&
                     record_.summary.figures.steps >= last_sampled_step_ + 4;
    if (last_sampled_step_ == 0 || due) sample();
  });
  if (is_open()) {
    around_.observer.summarised(number_, record_.summary);
  } else {
    close();
  }
}

void Run::close() {
  if (trainer_) attempt([&] { evaluate_and_save(); });
  trainer_.reset();
  if (is_open()) record_.summary.status = steps_left() == 0 ? Status::Finished : Status::Stopped;
  attempt([&] { folder_.save(record_); });
  around_.observer.summarised(number_, record_.summary);
}

void Run::begin() {
  const Settings& settings = record_.settings;
  auto trainer = std::make_unique<Trainer>(around_.setup.plans[number_], around_.backend,
                                           settings.learning_rate);
  if (settings.weights.empty()) {
    initialise_weights(*trainer, settings.seed);
  } else {
    load_weights(*trainer, settings.weights);
  }
  trainer_ = std::move(trainer);
  record_.summary.peak_bytes = trainer_->allocated_bytes();
  folder_.save(record_);
}

bool Run::train_step() {
  const Control& control = around_.control;
  const Index done = record_.summary.figures.steps;
  const auto asked = control.now();
  load_examples(*trainer_, around_.data, Split::Train, order_.batch(done));
  load_noise(*trainer_, RandomStream(record_.settings.seed, Draw::Noise, done));
  const double data_ms = control.milliseconds_since(asked);

  const auto started = control.now();
  std::optional<StepMetrics> metrics = trainer_->step(gate_);
  if (!metrics) return false;
  metrics->step_ms = control.milliseconds_since(started);
  metrics->data_ms = data_ms;
  metrics->step = done + 1;

  statistics_.add(*metrics);
  record_.summary.figures = statistics_.figures();
  around_.observer.stepped(number_, *metrics);
  folder_.append(*metrics);
  if (auto reason = divergence_.add(*metrics, trainer_->has_non_finite_weights())) {
    record_.summary.status = Status::Diverged;
    record_.summary.reason = std::move(*reason);
  }
  return true;
}

void Run::sample() {
  if (record_.task != Task::Generation) return;
  auto samples =
      draw_samples(*trainer_, record_.settings.seed, record_.settings.pixel_range, gate_);
  if (!samples) return;
  record_.samples = std::move(*samples);
  last_sampled_ = around_.control.now();
  last_sampled_step_ = record_.summary.figures.steps;
  around_.observer.sampled(number_, record_.samples);
}

void Run::evaluate_and_save() {
  save_weights(*trainer_, folder_.weights_path());
  sample();
  if (!is_open() || steps_left() > 0 || record_.settings.eval_images == 0) return;
  RunSummary& summary = record_.summary;
  (record_.task == Task::Regression ? summary.test_error : summary.accuracy) =
      evaluate(*trainer_, around_.data, record_.settings.eval_images, gate_).value_or(not_a_number);
}

}  // namespace mantissa
