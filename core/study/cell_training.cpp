#include "core/study/cell_training.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "core/store/run_folder.hpp"
#include "core/study/cells.hpp"
#include "core/train/setup.hpp"
#include "core/train/workshop.hpp"

namespace mantissa {
namespace {

class CellTrainer {
 public:
  CellTrainer(Roster& roster, const std::function<void(const Cell&)>& refused)
      : roster_(roster), refused_(refused) {}

  void train(const std::vector<Cell*>& group, const Outlook& outlook) {
    // One that was begun elsewhere goes on with as many threads, and so by itself.
    std::vector<Cell*> fresh;
    for (Cell* cell : group) {
      const RunRecord* begun = run_of(*cell, roster_.runs);
      if (begun == nullptr) {
        fresh.push_back(cell);
      } else if (!roster_.control.is_stopped()) {
        const auto number = static_cast<std::size_t>(begun - roster_.runs.data());
        Cell again = cell_of(*begun);
        // A job array hands out its cards anew each time.
        if (begun->device.is_card() && cell->settings.device.starts_with("cuda"))
          again.settings.device = cell->settings.device;
        Workshop({&again, 1}, roster_).train({&number, 1}, outlook);
      }
    }
    if (fresh.empty() || roster_.control.is_stopped()) return;
    try {
      start(fresh, outlook);
    } catch (const NoRoom& error) {
      for (Cell* cell : fresh) {
        cell->obstacle = error.what();
        refused_(*cell);
      }
    }
  }

 private:
  void start(const std::vector<Cell*>& group, const Outlook& outlook) {
    std::vector<Cell> cells;
    cells.reserve(group.size());
    for (const Cell* cell : group) cells.push_back(*cell);
    Workshop workshop(cells, roster_);
    std::vector<std::size_t> numbers;
    for (RunRecord& run : workshop.new_records()) {
      const std::string& name = cells[numbers.size()].name;
      try {
        run.folder = create_run(roster_.folder, run, name);
      } catch (const FolderInUse&) {
        run.folder = roster_.folder / name;  // Its turn passes it over, unless it is free by then.
        run.summary.status = Status::Stopped;
      }
      numbers.push_back(roster_.enlist(std::move(run)));
    }
    workshop.train(numbers, outlook);
  }

  Roster& roster_;
  const std::function<void(const Cell&)>& refused_;
};

}  // namespace

void take_stock(Roster& roster, std::span<const Cell> cells, std::vector<bool>& wanted) {
  for (RunRecord& run : runs_inside(roster.folder)) roster.enlist(std::move(run));
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    const RunRecord* run = run_of(cells[cell], roster.runs);
    if (run != nullptr && run->has_ended()) wanted[cell] = false;
  }
}

void train_cells(Roster& roster, std::span<Cell> cells, const std::vector<bool>& wanted,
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
      if (!wanted[cell] || !cells[cell].obstacle.empty()) continue;
      group.cells.push_back(&cells[cell]);
      group.work += std::max(1e-3, cells[cell].seconds);
    }
    later += group.work;
    if (!group.cells.empty()) groups.push_back(std::move(group));
  }
  CellTrainer trainer(roster, refused);
  for (std::size_t number = 0; number < groups.size(); ++number) {
    later = std::max(0.0, later - groups[number].work);
    trainer.train(groups[number].cells,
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

}  // namespace mantissa
