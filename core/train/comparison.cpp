#include "core/train/comparison.hpp"

#include <fmt/core.h>

#include <deque>

#include "core/base/text.hpp"
#include "core/train/device_choice.hpp"
#include "core/train/run.hpp"

namespace mantissa {
namespace {

/// Long enough that caches are warm for nearly all of it, short enough that curves grow together.
constexpr double turn_ms = 200;

/// With the wait for input; NaN before the first step.
double mean_step_ms(const Run& run) {
  const RunRecord& record = run.record();
  return 1e3 * static_cast<double>(record.settings.batch) /
         record.summary.figures.images_per_second;
}

class Scheduler {
 public:
  Scheduler(const Surroundings& surroundings, const std::filesystem::path& folder)
      : around_(surroundings) {
    for (std::size_t number = 0; number < around_.setup.plans.size(); ++number) {
      runs_.emplace_back(around_, number, folder);
    }
    for (const Run& run : runs_) around_.observer.created(run.record());
  }

  std::vector<RunRecord> train() {
    const Index count = std::ssize(runs_);
    const bool fit_together = around_.setup.fits_at_once(around_.backend.free_bytes());
    for_each_piece({0, count}, fit_together ? count : 1, [&](Range group) { train_group(group); });
    report(false);
    std::vector<RunRecord> records;
    records.reserve(runs_.size());
    for (const Run& run : runs_) records.push_back(run.record());
    return records;
  }

 private:
  void train_group(Range group) {
    const auto first = runs_.begin() + group.begin;
    const auto last = runs_.begin() + group.end;
    const auto goes_on = [&](const Run& run) {
      return run.steps_left() > 0 && around_.control.proceed();
    };
    // Turns start at one step, so that first points come at once, and grow from there.
    for (Index turn = 1; std::any_of(first, last, goes_on);) {
      const auto slowest_step = std::max(1e-3, slowest_ms());
      turn = std::clamp(static_cast<Index>(turn_ms / slowest_step), Index{1}, turn);
      for (auto run = first; run != last; ++run) {
        if (goes_on(*run)) run->take_turn(turn);
        report(false);
      }
      turn *= 4;
    }
    for (auto run = first; run != last; ++run) {
      if (!run->is_open()) continue;
      report(run->steps_left() == 0 && around_.setup.settings.eval_images > 0);
      run->close();
    }
  }

  double slowest_ms() const {
    double slowest = 0;
    for (const Run& run : runs_) slowest = std::fmax(slowest, mean_step_ms(run));
    return slowest;
  }

  void report(bool evaluating) const {
    const Settings& settings = around_.setup.settings;
    // A forward pass takes about a third of a step.
    const double evaluation_steps =
        static_cast<double>(settings.eval_images) / static_cast<double>(3 * settings.batch);
    Progress progress{0, settings.steps, 0, evaluating};
    Index counted = 0;
    for (const Run& run : runs_) {
      const RunSummary& summary = run.record().summary;
      if (summary.status == Status::Diverged || summary.status == Status::Failed) continue;
      ++counted;
      progress.steps_done += summary.figures.steps;
      if (!run.is_open()) continue;
      const double step_ms = std::isnan(mean_step_ms(run)) ? slowest_ms() : mean_step_ms(run);
      progress.seconds_left +=
          (static_cast<double>(run.steps_left()) + evaluation_steps) * step_ms / 1e3;
    }
    progress.steps_done = counted > 0 ? progress.steps_done / counted : settings.steps;
    around_.observer.progressed(progress);
  }

  Surroundings around_;
  std::deque<Run> runs_;
};

}  // namespace

std::string to_text(const Progress& progress) {
  const std::string stage =
      progress.evaluating ? "testing"
                          : fmt::format("step {}/{}", progress.steps_done, progress.steps_total);
  return fmt::format("{}, {} left", stage, duration_text(progress.seconds_left));
}

std::vector<RunRecord> train_comparison(const Experiment& experiment,
                                        const std::filesystem::path& folder, Control& control,
                                        Observer& observer) {
  const auto [backend, note] = open_device(experiment.settings);
  const Setup setup = plan_experiment(experiment, *backend);
  const std::unique_ptr<Dataset> data = open_data(setup.data, setup.settings.resolution);
  check_memory(setup, *backend);  // The data has taken its share by now.
  const auto resident = ResidentExamples::upload(setup, *data, *backend, control);
  return Scheduler({setup, *backend, note, *data, resident.get(), control, observer}, folder)
      .train();
}

}  // namespace mantissa
