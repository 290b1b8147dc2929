#include "core/experiments/dry_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>
#include <numeric>
#include <utility>

#include "core/base/text.hpp"
#include "core/compile/pytorch_step.hpp"
#include "core/runs/device_choice.hpp"
#include "core/train/batches.hpp"
#include "core/train/setup.hpp"

namespace mantissa {
namespace {

/// Of real steps. After that, larger cells are scaled from the largest that was timed.
constexpr double budget_ms = 3000;
constexpr double enough_ms = 25;

struct Entry {
  Cell* cell;
  Settings settings;  ///< With every default filled in.
  double flops;
  Index steps_per_epoch;
};

class Stopwatch {
 public:
  Stopwatch(Backend& backend, Control& control) : backend_(backend), control_(control) {}

  /// Entries must come from the least work to the most.
  double seconds_of(const Entry& entry) {
    const Settings& settings = entry.settings;
    const auto steps = static_cast<double>(settings.steps);
    const Times times = times_of(entry);
    const auto tests =
        static_cast<double>(ceil_div(settings.eval_images, settings.step_examples()));
    const bool caches = settings.pipeline != "serial" && settings.pipeline != "prefetch";
    const double reads =
        caches ? std::min(steps, static_cast<double>(entry.steps_per_epoch)) : steps;
    // A test batch takes a third of a step, and probes and tests on the way about a tenth more.
    return ((1.1 * steps + tests / 3) * times.step_ms + (reads + tests) * times.input_ms) / 1e3;
  }

 private:
  struct Times {
    double step_ms, input_ms, flops;
  };

  Times times_of(const Entry& entry) {
    const Settings& settings = entry.settings;
    const auto key =
        std::tuple(entry.cell->recipe.name, settings.batch, settings.resolution, settings.width);
    if (const auto known = timed_.find(key); known != timed_.end()) return known->second;
    if (timed_.empty() || (control_.milliseconds_since(begun_) < budget_ms && control_.proceed())) {
      return latest_ = timed_[key] = measure(entry);
    }
    const double growth = entry.flops / std::max(1.0, latest_.flops);
    return {growth * latest_.step_ms, growth * latest_.input_ms, entry.flops};
  }

  Times measure(const Entry& entry) {
    const Setup setup = plan_cells({entry.cell, 1}, {}, backend_, {.afresh = false});
    if (std::exchange(resolution_, entry.settings.resolution) != entry.settings.resolution ||
        !data_)
      data_ = open_examples(setup);
    TrainState train_state(setup.compiled.front(), backend_, 0);
    std::vector<Index> examples(std::min<Index>(entry.settings.batch, 16));
    std::iota(examples.begin(), examples.end(), 0);
    auto start = control_.now();
    load_examples(train_state, *data_, Split::Train, examples);
    const double input_ms = control_.milliseconds_since(start) *
                            static_cast<double>(entry.settings.step_examples()) /
                            static_cast<double>(examples.size());
    double step_ms = 0;
    double spent_ms = 0;
    // The first step is slow, so it counts only if there is no time for another.
    for (int step = 0; step < 20 && spent_ms < (step == 1 ? budget_ms / 4 : enough_ms); ++step) {
      start = control_.now();
      if (!train_state.begin_step([&](std::size_t) { return control_.proceed(); })) break;
      train_state.finish_step();
      spent_ms += step_ms = control_.milliseconds_since(start);
    }
    return {step_ms, input_ms, entry.flops};
  }

  Backend& backend_;
  Control& control_;
  Control::Clock::time_point begun_ = control_.now();
  std::map<std::tuple<std::string, Index, Index, Index>, Times> timed_;
  Times latest_{};
  std::unique_ptr<Dataset> data_;
  Index resolution_ = 0;
};

}  // namespace

void dry_run(std::vector<Cell>& cells, const std::vector<bool>& wanted, Control& control,
             Observer& observer) {
  const auto backend = open_device(cells.front().settings).backend;
  const auto watch = [&](const std::string& progress) {
    observer.progressed({.stage = progress});
    return control.proceed();
  };
  std::vector<Entry> entries;
  std::string fault;
  bool makes_sense = false;
  for (std::size_t number = 0; number < cells.size() && watch("planning the cells"); ++number) {
    Cell& cell = cells[number];
    // Another shard's cell shows whether the fault is the whole sweep's.
    if (!wanted[number] && makes_sense) continue;
    std::string skip_reason;
    try {
      const Setup setup = plan_cells({&cell, 1}, {}, *backend, {number == 0, watch});
      makes_sense = true;
      if (wanted[number])
        entries.push_back({&cell, setup.settings,
                           work_of(setup.largest().model, setup.largest().options).matmul_flops,
                           setup.steps_per_epoch()});
    } catch (const NoRoom& error) {
      makes_sense = true;
      skip_reason = error.what();
    } catch (const InputError& error) {
      skip_reason = error.what();
      if (fault.empty()) fault = skip_reason;
    }
    if (wanted[number]) cell.skip_reason = skip_reason;
  }
  if (!watch("timing a few steps")) return;
  if (!makes_sense) throw InputError(fault);
  std::stable_sort(entries.begin(), entries.end(),
                   [](const Entry& a, const Entry& b) { return a.flops < b.flops; });
  Stopwatch stopwatch(*backend, control);
  for (const Entry& entry : entries) entry.cell->seconds = stopwatch.seconds_of(entry);
}

std::string dry_run_text(const Sweep& sweep) {
  const auto count = [&](const auto& holds) {
    return std::count_if(sweep.cells.begin(), sweep.cells.end(), holds);
  };
  const auto left = count([](const Cell& cell) { return cell.seconds > 0; });
  const auto unfit = count([](const Cell& cell) { return !cell.skip_reason.empty(); });
  std::string text = counted(std::ssize(sweep.cells), "cell");
  if (unfit > 0) text += fmt::format(", of which {} cannot be trained", unfit);
  if (left == 0) return text + ".";
  return fmt::format("{}. Training {} takes about {} (estimated).", text,
                     left == std::ssize(sweep.cells) ? "it all" : fmt::format("{} of them", left),
                     duration_text(std::max(1.0, sweep.seconds())));
}

}  // namespace mantissa
