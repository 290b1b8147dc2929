#include "core/experiments/sweep_folder.hpp"

#include <fmt/core.h>

#include <string>

#include "core/base/text.hpp"
#include "core/experiments/cell_training.hpp"
#include "core/experiments/dry_run.hpp"
#include "core/experiments/saved_inputs.hpp"
#include "core/runs/experiment_file.hpp"
#include "core/runs/resolve.hpp"
#include "core/runs/run_folder.hpp"

namespace mantissa {
namespace {

namespace fs = std::filesystem;

fs::path skip_reason_file(const fs::path& folder, const Cell& cell) {
  return folder / (cell.name + skip_reason_suffix);
}

/// Without what one shard may have otherwise than the next, and without the model's text.
std::string essence_of(Experiment experiment) {
  Settings& settings = experiment.settings;
  settings.device = settings.cache_folder = settings.model_text = "";
  settings.threads = settings.memory_limit = 0;
  settings.remote = settings.remote_command = "";
  experiment.slurm = {};
  return experiment_to_json(experiment);
}

void require_same(const Experiment& experiment, const fs::path& folder) {
  const Experiment saved = read_experiment(folder / sweep_file);
  if (essence_of(saved) != essence_of(experiment)) {
    throw InputError(
        fmt::format("{} holds another sweep. Choose another folder, or carry that one on with "
                    "mantissa-cli resume.",
                    folder.string()));
  }
  const std::string& model = saved.settings.model_text;
  if (model.empty() || model == experiment.settings.model_text) return;
  throw InputError(fmt::format(
      "{} has changed since the sweep in {} was started. Choose another folder for the new model, "
      "or carry the sweep on with its saved model, with mantissa-cli resume.",
      saved.settings.model, folder.string()));
}

void read_skip_reasons(Sweep& sweep, const fs::path& folder) {
  for (Cell& cell : sweep.cells) {
    if (is_there(skip_reason_file(folder, cell)) && !holds_run(folder / cell.name))
      cell.skip_reason = trimmed(read_file(skip_reason_file(folder, cell)));
  }
}

/// The sweep that is asked for, as far as the folder has got with it.
Sweep sweep_in(const fs::path& folder, Experiment experiment, const FolderContents& held) {
  experiment.settings = with_full_paths(experiment.settings);
  experiment.slurm = {};  // A shard that reads sweep.json must not submit it again.
  std::vector<Cell> cells = cells_of(experiment);
  // Shards write sweep.json before any run, so it is looked for after the runs.
  const bool is_begun = !folder.empty() && is_there(folder / sweep_file);
  if (!is_begun && !folder.empty() && (holds_run(folder) || !held.empty())) require_no_runs(folder);
  // The sweep.json of earlier releases lacks the model's text, but their runs have it.
  const bool lacks_model =
      is_begun && read_experiment(folder / sweep_file).settings.model_text.empty();
  keep_model(experiment.settings, lacks_model ? held.runs : std::span<const RunRecord>());
  if (is_begun) require_same(experiment, folder);
  for (Cell& cell : cells) cell.settings.model_text = experiment.settings.model_text;
  Sweep sweep{std::move(experiment), std::move(cells)};
  if (is_begun) read_skip_reasons(sweep, folder);
  return sweep;
}

void claim(const Experiment& experiment, const fs::path& folder) {
  make_folder(folder);
  if (!is_there(folder / sweep_file)) write_experiment(folder / sweep_file, experiment);
  require_same(experiment, folder);
}

}  // namespace

SweepOutcome run_sweep(const Experiment& experiment, const fs::path& folder, Shard shard,
                       bool is_dry_run, Control& control, Observer& observer) {
  FolderContents held = runs_inside(folder);
  Sweep sweep = sweep_in(folder, experiment, held);
  bool is_done = held.left_out.empty();
  std::vector<bool> wanted = shard.takes(sweep.cells);
  Job job{folder, control, observer};
  take_stock(job, std::move(held), sweep.cells, wanted);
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
  const std::vector<const RunRecord*> runs = runs_of(sweep.cells, job.runs);
  for (std::size_t number = 0; number < wanted.size(); ++number) {
    Cell& cell = sweep.cells[number];
    const RunRecord* run = runs[number];
    if (!cell.skip_reason.empty() || (run != nullptr && run->has_ended())) cell.seconds = 0;
    is_done = is_done && (!wanted[number] || !cell.skip_reason.empty() ||
                          (run != nullptr && run->has_ended()));
  }
  observer.swept(sweep);
  return {std::move(sweep), std::move(job.runs), is_done};
}

Sweep create_sweep(const Experiment& experiment, const fs::path& folder) {
  Sweep sweep = sweep_in(folder, experiment, runs_inside(folder));
  // As in a dry run, one cell that makes sense shows that the fault is not the whole sweep's.
  std::string fault;
  const auto makes_sense = [&](const Cell& cell) {
    try {
      resolve_experiment({cell.settings}, {.afresh = false});
      return true;
    } catch (const InputError& error) {
      if (fault.empty()) fault = error.what();
      return false;
    }
  };
  if (std::ranges::none_of(sweep.cells, makes_sense)) throw InputError(fault);
  claim(sweep.experiment, folder);
  return sweep;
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
