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

/// What probes may take without crowding out a run.
Index spare_bytes(const Setup& setup, Backend& backend) {
  const Index free = backend.free_bytes();
  const Index largest = setup.largest().planned_bytes();
  const Index spare = free - free / 5 - (setup.fits_at_once(free) ? setup.total_bytes() : largest);
  const Index limit = setup.settings.memory_limit;
  return limit > 0 ? std::min(spare, limit - largest) : spare;
}

class Scheduler {
 public:
  explicit Scheduler(const Surroundings& surroundings)
      : around_(surroundings), setup_(around_.place.setup), control_(around_.place.control) {
    for (const RunPlan& plan : setup_.plans) runs_.emplace_back(around_, runs_.size(), plan);
    for (const Run& run : runs_) around_.observer.created(run.record());
  }

  std::vector<RunRecord> train() {
    const Index count = std::ssize(runs_);
    const bool fit_together = setup_.fits_at_once(around_.place.backend.free_bytes());
    for_each_piece({0, count}, fit_together ? count : 1, [&](Range group) {
      group_.clear();
      for (Index run = group.begin; run < group.end; ++run) group_.push_back(&runs_[run]);
      train_group();
    });
    report(false);
    std::vector<RunRecord> records;
    records.reserve(runs_.size());
    for (const Run& run : runs_) records.push_back(run.record());
    return records;
  }

 private:
  void train_group() {
    const auto has_steps_left = [](const Run* run) { return run->steps_left() > 0; };
    // Turns start at one step, so that first points come at once, and grow from there.
    for (Index turn = 1;
         std::any_of(group_.begin(), group_.end(), has_steps_left) && control_.proceed();) {
      if (control_.is_called()) {
        control_.serve([&](const Command& command) { obey(command); });
        continue;
      }
      turn = std::clamp(static_cast<Index>(turn_ms / std::max(1e-3, slowest_ms())), Index{1}, turn);
      train_all_to(furthest_step() + turn);
      turn *= 4;
    }
    // A command that comes too late would keep a pause from holding.
    control_.serve([](const Command&) {});
    for (Run* run : group_) {
      if (!run->is_open()) continue;
      report(run->steps_left() == 0 && setup_.settings.eval_images > 0);
      run->close();
    }
  }

  Index furthest_step() const {
    Index furthest = 0;
    for (const Run* run : group_) furthest = std::max(furthest, run->is_open() ? run->steps() : 0);
    return furthest;
  }

  void train_all_to(Index step) {
    for (Run* run : group_) {
      if (run->steps_left() > 0 && run->steps() < step && control_.proceed()) run->take_turn(step);
      report(false);
    }
  }

  void obey(const Command& command) {
    using enum Command::Kind;
    train_all_to(
        std::max(furthest_step(), command.kind == StepTo ? static_cast<Index>(command.value) : 0));
    if (command.kind == StepTo || control_.is_stopped()) return;
    std::vector<Run*> chosen = group_;
    std::erase_if(chosen, [&](const Run* run) {
      return run->steps_left() == 0 || (command.run && run != &runs_.at(*command.run));
    });
    if (chosen.empty())
      around_.observer.declined("That run is not training now, so it cannot be changed.");
    for (Run* run : chosen) {
      if (command.kind == Fork) {
        fork(*run, command.recipe);
      } else {
        run->change(
            command.kind == LossScale ? Change::Kind::LossScale : Change::Kind::LearningRate,
            command.value);
      }
    }
  }

  void fork(Run& parent, const Recipe& recipe) {
    try {
      Backend& backend = around_.place.backend;
      const RunPlan& like = setup_.plans.front();
      check_memory(
          {setup_.settings, setup_.data, {plan_run(like.model, recipe, like.options, backend)}},
          backend);
      group_.push_back(&runs_.emplace_back(parent, runs_.size(), recipe));
    } catch (const std::bad_alloc&) {
      around_.observer.declined("There is no memory for a fork. Start again with fewer runs.");
    } catch (const std::exception& error) {
      around_.observer.declined(fmt::format("The run was not forked. {}", error.what()));
    }
  }

  double slowest_ms() const {
    double slowest = 0;
    for (const Run& run : runs_) slowest = std::fmax(slowest, mean_step_ms(run));
    return slowest;
  }

  void report(bool evaluating) const {
    const Settings& settings = setup_.settings;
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
  const Setup& setup_;
  Control& control_;
  std::deque<Run> runs_;
  std::vector<Run*> group_;  ///< Those that take turns now.
};

}  // namespace

std::string to_text(const Progress& progress) {
  if (progress.steps_total == 0) return progress.stage;
  const std::string stage =
      progress.evaluating ? "testing"
                          : fmt::format("step {}/{}", progress.steps_done, progress.steps_total);
  return fmt::format("{}{}{}, {} left", progress.stage, progress.stage.empty() ? "" : ": ", stage,
                     duration_text(progress.seconds_left));
}

std::vector<RunRecord> train_comparison(const Experiment& experiment,
                                        const std::filesystem::path& folder, Control& control,
                                        Observer& observer) {
  const auto [backend, note] = open_device(experiment.settings);
  const auto watch = [&](const std::string& progress) {
    observer.progressed({.stage = progress});
    return control.proceed();
  };
  const Setup setup = plan_experiment(experiment, *backend, {.watch = watch});
  Supply supply(setup, *backend, control);
  const bool shares_files = setup.data.has_files && setup.plans.size() > 1;
  const bool are_warm =
      !shares_files || (watch("reading the files once for all runs") && supply.warm_files(control));
  ProbeRoom probe_room(*backend, spare_bytes(setup, *backend));
  Examiner examiner(supply.data(), setup.data);
  const Workplace place{setup, *backend, supply, control};
  return Scheduler({place, note, folder, observer, probe_room, examiner, are_warm}).train();
}

}  // namespace mantissa
