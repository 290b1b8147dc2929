#include "core/experiments/cell_training.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "core/experiments/cells.hpp"
#include "core/experiments/train_runs.hpp"
#include "core/runs/fingerprints.hpp"
#include "core/train/setup.hpp"

namespace mantissa {
namespace {

class CellTrainer {
 public:
  CellTrainer(Job& job, const std::function<void(const Cell&)>& refused)
      : job_(job), refused_(refused) {}

  void train(const std::vector<Cell*>& group, const JobProgress& job_progress) {
    // One that was begun elsewhere goes on with as many threads, and so by itself.
    std::vector<Cell*> fresh;
    for (Cell* cell : group) {
      const RunRecord* begun = run_of(*cell, job_.runs);
      if (begun == nullptr) {
        keep_arithmetic(cell->settings, job_.runs);
        fresh.push_back(cell);
      } else if (!job_.control.is_stopped()) {
        const auto number = static_cast<std::size_t>(begun - job_.runs.data());
        Cell again = cell_of(*begun);
        // A job array hands out its GPUs anew each time.
        if (begun->device.is_gpu() && cell->settings.device.starts_with("cuda"))
          again.settings.device = cell->settings.device;
        train_saved_runs(job_, {&again, 1}, {&number, 1}, job_progress);
      }
    }
    if (fresh.empty() || job_.control.is_stopped()) return;
    try {
      start(fresh, job_progress);
    } catch (const NoRoom& error) {
      for (Cell* cell : fresh) {
        cell->skip_reason = error.what();
        refused_(*cell);
      }
    }
  }

 private:
  void start(const std::vector<Cell*>& group, const JobProgress& job_progress) {
    std::vector<Cell> cells;
    cells.reserve(group.size());
    for (const Cell* cell : group) cells.push_back(*cell);
    TrainContext context(cells, job_);
    std::vector<RunRecord> records = context.new_records();
    require_same_inputs(job_.runs, records.front());
    const std::string weights = weights_fingerprint(records.front().settings);
    std::vector<std::size_t> numbers;
    for (RunRecord& run : records) {
      run.weights_fingerprint = weights;
      const std::string& name = cells[numbers.size()].name;
      try {
        run.folder = create_run(job_.folder, run, name);
      } catch (const FolderInUse&) {
        run.folder = job_.folder / name;  // Its turn passes it over, unless it is free by then.
        run.summary.status = Status::Stopped;
      }
      numbers.push_back(job_.add_run(std::move(run)));
    }
    train_runs(context, numbers, job_progress);
  }

  Job& job_;
  const std::function<void(const Cell&)>& refused_;
};

}  // namespace

void take_stock(Job& job, FolderContents held, std::span<const Cell> cells,
                std::vector<bool>& wanted) {
  for (RunRecord& run : held.runs) job.add_run(std::move(run));
  std::set<std::string> damaged;
  for (const DamagedFile& file : held.left_out) {
    damaged.insert(file.path.parent_path().filename().string());
    job.observer.declined(file.fault + " If you move its folder away, resuming trains it again.");
  }
  const std::vector<const RunRecord*> runs = runs_of(cells, job.runs);
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    const RunRecord* run = runs[cell];
    if ((run != nullptr && run->has_ended()) || damaged.contains(cells[cell].name))
      wanted[cell] = false;
  }
}

void train_cells(Job& job, std::span<Cell> cells, const std::vector<bool>& wanted,
                 const std::function<void(const Cell&)>& refused) {
  struct Group {
    std::vector<Cell*> cells;
    double work = 0;
  };
  std::vector<Group> groups;
  double later = 0;
  for (const Range range : groups_of(cells)) {
    Group group;
    for (Index cell = range.begin; cell < range.end; ++cell) {
      if (!wanted[cell] || !cells[cell].skip_reason.empty()) continue;
      group.cells.push_back(&cells[cell]);
      group.work += std::max(1e-3, cells[cell].seconds);
    }
    later += group.work;
    if (!group.cells.empty()) groups.push_back(std::move(group));
  }
  CellTrainer train_state(job, refused);
  for (std::size_t number = 0; number < groups.size(); ++number) {
    later = std::max(0.0, later - groups[number].work);
    train_state.train(
        groups[number].cells,
        {groups.size() > 1 ? fmt::format("part {} of {}", number + 1, groups.size()) : "",
         later / groups[number].work});
  }
}

const RunRecord* run_of(const Cell& cell, std::span<const RunRecord> runs) {
  const std::string ending = "/" + cell.name;
  const auto found = std::find_if(runs.begin(), runs.end(), [&](const RunRecord& run) {
    return run.folder.native().ends_with(ending);
  });
  return found == runs.end() ? nullptr : &*found;
}

std::vector<const RunRecord*> runs_of(std::span<const Cell> cells,
                                      std::span<const RunRecord> runs) {
  std::map<std::string, const RunRecord*> by_name;
  for (const RunRecord& run : runs) by_name.emplace(run.folder.filename().string(), &run);
  std::vector<const RunRecord*> found;
  found.reserve(cells.size());
  for (const Cell& cell : cells) found.push_back(by_name[cell.name]);
  return found;
}

bool have_ended(std::span<const Cell> cells, std::span<const RunRecord> runs) {
  return std::ranges::equal(cells, runs_of(cells, runs),
                            [](const Cell& cell, const RunRecord* run) {
                              return run == nullptr ? !cell.skip_reason.empty() : run->has_ended();
                            });
}

}  // namespace mantissa
