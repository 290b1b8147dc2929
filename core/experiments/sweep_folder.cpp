#include "core/experiments/sweep_folder.hpp"

#include <fmt/core.h>

#include <string>

#include "core/base/text.hpp"
#include "core/experiments/cell_training.hpp"
#include "core/experiments/dry_run.hpp"
#include "core/models/catalogue.hpp"
#include "core/runs/experiment_file.hpp"
#include "core/runs/run_folder.hpp"

namespace mantissa {
namespace {

namespace fs = std::filesystem;

constexpr const char* sweep_file = "sweep.json";

fs::path skip_reason_file(const fs::path& folder, const Cell& cell) {
  return folder / (cell.name + ".obstacle.txt");
}

/// So that it can be resumed from anywhere.
Experiment with_full_paths(Experiment experiment) {
  Settings& settings = experiment.settings;
  const auto complete = [](std::string& path) {
    if (is_there(path)) path = fs::canonical(path).string();
  };
  if (!is_built_in_model(settings.model)) complete(settings.model);
  if (!is_built_in_data(settings.data)) complete(settings.data);
  complete(settings.labels);
  complete(settings.weights);
  return experiment;
}

/// Without what one shard may have otherwise than the next.
std::string essence_of(Experiment experiment) {
  Settings& settings = experiment.settings;
  settings.device = settings.cache_folder = "";
  settings.threads = settings.memory_limit = 0;
  return experiment_to_json(experiment);
}

void require_same(const Experiment& experiment, const fs::path& folder) {
  if (essence_of(read_experiment(folder / sweep_file)) == essence_of(experiment)) return;
  throw InputError(
      fmt::format("{} holds another sweep. Choose another folder, or carry that one on with "
                  "mantissa-cli resume.",
                  folder.string()));
}

void claim(const Experiment& experiment, const fs::path& folder) {
  make_folder(folder);
  if (!is_there(folder / sweep_file)) write_experiment(folder / sweep_file, experiment);
  require_same(experiment, folder);
}

void read_skip_reasons(Sweep& sweep, const fs::path& folder) {
  for (Cell& cell : sweep.cells) {
    if (is_there(skip_reason_file(folder, cell)) && !holds_run(folder / cell.name))
      cell.skip_reason = trimmed(read_file(skip_reason_file(folder, cell)));
  }
}

}  // namespace

SweepOutcome run_sweep(const Experiment& experiment, const fs::path& folder, Shard shard,
                       bool is_dry_run, Control& control, Observer& observer) {
  Sweep sweep{with_full_paths(experiment)};
  sweep.cells = cells_of(sweep.experiment);
  // Shards write sweep.json before any run, so it is looked for after the runs.
  const bool had_runs = holds_run(folder) || !runs_inside(folder).empty();
  if (is_there(folder / sweep_file)) {
    require_same(sweep.experiment, folder);
  } else if (had_runs) {
    require_no_runs(folder);
  }
  read_skip_reasons(sweep, folder);
  std::vector<bool> wanted = shard.takes(sweep.cells);
  Job job{folder, control, observer};
  take_stock(job, sweep.cells, wanted);
  dry_run(sweep.cells, wanted, control, observer);
  if (control.is_stopped()) return {std::move(sweep), std::move(job.runs)};
  observer.swept(sweep);
  if (is_dry_run) return {std::move(sweep), std::move(job.runs), true};

  claim(sweep.experiment, folder);
  const auto mark = [&](const Cell& cell) {
    if (cell.skip_reason.empty()) {
      fs::remove(skip_reason_file(folder, cell));
    } else {
      write_file(skip_reason_file(folder, cell), cell.skip_reason + "\n");
    }
  };
  for (std::size_t cell = 0; cell < wanted.size(); ++cell) {
    if (wanted[cell]) mark(sweep.cells[cell]);
  }
  train_cells(job, sweep.cells, wanted, [&](const Cell& cell) {
    mark(cell);
    observer.swept(sweep);
  });
  bool is_done = true;
  for (std::size_t number = 0; number < wanted.size(); ++number) {
    Cell& cell = sweep.cells[number];
    const RunRecord* run = run_of(cell, job.runs);
    if (!cell.skip_reason.empty() || (run != nullptr && run->has_ended())) cell.seconds = 0;
    is_done = is_done && (!wanted[number] || !cell.skip_reason.empty() ||
                          (run != nullptr && run->has_ended()));
  }
  observer.swept(sweep);
  return {std::move(sweep), std::move(job.runs), is_done};
}

std::optional<Sweep> read_sweep(const fs::path& folder) {
  if (!is_there(folder / sweep_file)) return std::nullopt;
  Sweep sweep{read_experiment(folder / sweep_file)};
  sweep.cells = cells_of(sweep.experiment);
  read_skip_reasons(sweep, folder);
  return sweep;
}

void require_no_runs(const fs::path& folder) {
  if (!holds_run(folder) && runs_inside(folder).empty()) return;
  throw InputError(fmt::format("{} holds other runs already. Choose a new or an empty folder.",
                               folder.string()));
}

}  // namespace mantissa
