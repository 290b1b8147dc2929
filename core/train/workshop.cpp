#include "core/train/workshop.hpp"

#include <functional>
#include <string>

#include "core/train/device_choice.hpp"
#include "core/train/scheduler.hpp"

namespace mantissa {
namespace {

/// What probes may take without crowding out a run.
Index spare_bytes(const Setup& setup, Backend& backend) {
  const Index free = backend.free_bytes();
  const Index largest = setup.largest().planned_bytes();
  const Index spare = free - free / 5 - (setup.fits_at_once(free) ? setup.total_bytes() : largest);
  const Index limit = setup.settings.memory_limit;
  return limit > 0 ? std::min(spare, limit - largest) : spare;
}

Indexing watched_by(Roster& roster, bool afresh) {
  return {afresh, [&roster](const std::string& progress) {
            roster.observer.progressed({.stage = progress});
            return roster.control.proceed();
          }};
}

}  // namespace

struct Workshop::Parts {
  Parts(const Settings& settings, Roster& roster, const std::function<Setup(Backend&)>& plan)
      : device(open_device(settings)),
        setup(plan(*device.backend)),
        supply(setup, *device.backend, roster.control),
        probe_room(*device.backend, spare_bytes(setup, *device.backend)),
        examiner(supply.data(), setup.data),
        around{{setup, *device.backend, supply, roster.control},
               device.note,
               roster.folder,
               roster.observer,
               probe_room,
               examiner} {
    device.backend->stop_tuning_when([&control = roster.control] { return control.is_stopped(); });
    if (!setup.data.has_files || setup.plans.size() == 1) return;
    roster.observer.progressed({.stage = "reading the files once for all runs"});
    around.files_are_warm = supply.warm_files(roster.control);
  }

  ChosenDevice device;
  Setup setup;
  Supply supply;
  ProbeRoom probe_room;
  Examiner examiner;
  Surroundings around;
};

Cell cell_of(const RunRecord& run) {
  Cell cell{run.settings, run.recipe, run.folder.filename().string()};
  cell.settings.device = run.device.id;
  if (!run.device.is_card()) cell.settings.threads = run.device.threads;
  return cell;
}

Workshop::Workshop(const Experiment& experiment, Roster& roster)
    : roster_(roster),
      parts_(std::make_unique<Parts>(experiment.settings, roster, [&](Backend& backend) {
        return plan_experiment(experiment, backend, watched_by(roster, true));
      })) {}

Workshop::Workshop(std::span<const Cell> cells, Roster& roster)
    : roster_(roster),
      parts_(std::make_unique<Parts>(cells.front().settings, roster, [&](Backend& backend) {
        return plan_cells(cells, {}, backend, watched_by(roster, false));
      })) {}

Workshop::~Workshop() = default;

std::vector<RunRecord> Workshop::new_records() const {
  const Setup& setup = parts_->setup;
  std::vector<RunRecord> records;
  records.reserve(setup.plans.size());
  for (std::size_t plan = 0; plan < setup.plans.size(); ++plan)
    records.push_back(new_record(parts_->around, setup.plans[plan], setup.pipelines[plan]));
  return records;
}

void Workshop::train(std::span<const std::size_t> numbers, const Outlook& outlook) {
  train_in_turns(parts_->around, roster_, numbers, outlook);
}

}  // namespace mantissa
