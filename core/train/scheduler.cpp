#include "core/train/scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <string>
#include <vector>

#include "core/train/run.hpp"

namespace mantissa {
namespace {

/// Long enough that caches are warm for nearly all of it, short enough that curves grow together.
constexpr double turn_ms = 200;

/// With the wait for input; NaN before the first step.
double mean_step_ms(const Run& run) {
  const RunRecord& record = run.record();
  return 1e3 * static_cast<double>(record.settings.step_examples()) /
         record.summary.metrics.images_per_second;
}

class Scheduler {
 public:
  Scheduler(TrainContext& context, std::span<const std::size_t> numbers, JobProgress job_progress,
            const MakeCallbacks& make_callbacks)
      : context_(context),
        setup_(context.setup),
        job_(context.job),
        control_(job_.control),
        job_progress_(std::move(job_progress)),
        make_callbacks_(make_callbacks) {
    for (std::size_t place = 0; place < numbers.size(); ++place) {
      try {
        const Run& run = runs_.emplace_back(context_, numbers[place], setup_.compiled[place],
                                            job_.runs[numbers[place]].folder, make_callbacks_());
        if (!run.is_open()) job_.observer.summarised(run.number(), run.record().summary);
      } catch (const FolderInUse& error) {
        job_.observer.declined(error.what());
      } catch (const InputError& error) {
        job_.refuse(numbers[place], error.what());
      }
    }
  }

  void train() {
    const Index count = std::ssize(runs_);
    const bool fit_together = setup_.fits_at_once(context_.backend().free_bytes());
    for_each_piece({0, count}, fit_together ? count : 1, [&](Range group) {
      group_.clear();
      for (Index run = group.begin; run < group.end; ++run) group_.push_back(&runs_[run]);
      train_group();
    });
    report(false);
    for (const Run& run : runs_) job_.runs[run.number()] = run.record();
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
      train_all_to(earliest_step() + turn);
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

  /// Resumed runs may start from different steps.
  Index earliest_step() const {
    Index earliest = Settings::max_steps;
    for (const Run* run : group_) {
      if (run->steps_left() > 0) earliest = std::min(earliest, run->steps());
    }
    return earliest;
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
    // The sender's count may still be that of an earlier seed or cell.
    const Index furthest = furthest_step();
    const bool takes_step = command.kind == StepTo && command.value > static_cast<double>(furthest);
    train_all_to(furthest + (takes_step ? 1 : 0));
    if (command.kind == StepTo || control_.is_stopped()) return;
    std::vector<Run*> chosen = group_;
    std::erase_if(chosen, [&](const Run* run) {
      return run->steps_left() == 0 || (command.run && run->number() != *command.run);
    });
    if (chosen.empty())
      job_.observer.declined("That run is not training now, so it cannot be changed.");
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
      Backend& backend = context_.backend();
      const CompiledModel& like = setup_.compiled.front();
      check_memory({setup_.settings,
                    setup_.data,
                    {compile_model(like.model, recipe, like.options, backend)}},
                   backend);
      group_.push_back(&runs_.emplace_back(parent, job_.runs.size(), recipe, make_callbacks_()));
      job_.runs.push_back(runs_.back().record());
    } catch (const std::bad_alloc&) {
      job_.observer.declined("There is no memory for a fork. Start again with fewer runs.");
    } catch (const std::exception& error) {
      job_.observer.declined(fmt::format("The run was not forked. {}", error.what()));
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
    const double evaluation_steps = static_cast<double>(settings.eval_images) /
                                    static_cast<double>(3 * settings.step_examples());
    Progress progress{0, settings.steps, 0, evaluating, job_progress_.stage};
    Index counted = 0;
    for (const Run& run : runs_) {
      const RunSummary& summary = run.record().summary;
      if (summary.status == Status::Diverged || summary.status == Status::Failed) continue;
      ++counted;
      progress.steps_done += summary.metrics.steps;
      const double step_ms = std::isnan(mean_step_ms(run)) ? slowest_ms() : mean_step_ms(run);
      const double own =
          run.is_open() ? static_cast<double>(run.steps_left()) + evaluation_steps : 0;
      const double later =
          job_progress_.later_work * (static_cast<double>(settings.steps) + evaluation_steps);
      progress.seconds_left += (own + later) * step_ms / 1e3;
    }
    progress.steps_done = counted > 0 ? progress.steps_done / counted : settings.steps;
    job_.observer.progressed(progress);
  }

  TrainContext& context_;
  const Setup& setup_;
  Job& job_;
  Control& control_;
  JobProgress job_progress_;
  const MakeCallbacks& make_callbacks_;
  std::deque<Run> runs_;
  std::vector<Run*> group_;  ///< Those that take turns now.
};

}  // namespace

void train_in_turns(TrainContext& context, std::span<const std::size_t> numbers,
                    const JobProgress& job_progress, const MakeCallbacks& make_callbacks) {
  Scheduler(context, numbers, job_progress, make_callbacks).train();
}

}  // namespace mantissa
