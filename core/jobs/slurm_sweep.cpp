#include "core/jobs/slurm_sweep.hpp"

#include <set>

#include "core/jobs/follower.hpp"
#include "core/jobs/slurm.hpp"
#include "core/runs/json_fields.hpp"

namespace mantissa {

namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr const char* slurm_file = "slurm.json";
constexpr int slurm_format_version = 1;

struct SlurmRecord {
  SlurmOptions options;
  Index job = 0;  ///< Zero once it has ended.
};

void fields(json::Is<SlurmRecord> auto& record, const auto& visit) {
  visit("options", record.options);
  visit("job", record.job);
}

SlurmRecord read_slurm_record(const fs::path& folder) {
  SlurmRecord record;
  if (is_there(folder / slurm_file))
    json::read_versioned(folder / slurm_file, slurm_format_version, record);
  return record;
}

void write_slurm_record(const fs::path& folder, const SlurmRecord& record) {
  write_file(folder / slurm_file, json::versioned_text(slurm_format_version, record));
}

/// `2 running, 1 pending (Resources)`
std::string tasks_text(std::span<const SlurmTask> tasks) {
  std::map<std::string, Index> counts;
  for (const SlurmTask& task : tasks) {
    const bool has_reason =
        task.state == "PENDING" && !task.reason.empty() && task.reason != "None";
    ++counts[lower_case(task.state) + (has_reason ? " (" + task.reason + ")" : "")];
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [state, count] : counts) parts.push_back(fmt::format("{} {}", count, state));
  return join(parts, ", ");
}

class SlurmSweep {
 public:
  SlurmSweep(const fs::path& folder, Control& control, Observer& observer)
      : folder_(fs::absolute(folder)),
        control_(control),
        observer_(observer),
        record_(read_slurm_record(folder)) {
    reread_sweep();
    follower_.follow_all(folder_);
  }

  void submit(const SlurmOptions& options, Index threads) {
    // As in any repeat, a cell that did not fit is tried again: it may get a larger GPU now.
    const bool has_skipped = std::ranges::any_of(
        sweep_.cells, [](const Cell& cell) { return !cell.skip_reason.empty(); });
    if ((cells_left() == 0 && !has_skipped) || control_.is_stopped()) return;
    if (record_.job > 0 && !std::ranges::all_of(queued_tasks(), &SlurmTask::has_ended)) return;
    record_ = {options};
    record_.options.shards = std::min(options.shards, std::ssize(sweep_.cells));
    record_.job = submit_array(folder_, record_.options, threads);
    try {
      write_slurm_record(folder_, record_);
    } catch (const std::exception&) {
      cancel_array(record_.job);  // Nobody could find it again.
      throw;
    }
  }

  SweepOutcome follow() {
    observer_.swept(sweep_);
    const Index job = record_.job;
    for (bool was_ending = false; record_.job > 0;) {
      const Clock::time_point start = Clock::now();
      follower_.follow_all(folder_);
      follower_.poll();
      rest_after_look(start, control_);
      obey();
      const bool is_ending = is_cancelled_ || cells_left() == 0;
      if (std::exchange(was_ending, is_ending) != is_ending) interval_ = 1s;
      if (Clock::now() >= last_question_ + interval_) ask_slurm(is_ending);
      observer_.progressed({.stage = fmt::format("Slurm job {}: {}; {} of {} cells left", job,
                                                 queue_, cells_left(), sweep_.cells.size()),
                            .note = fmt::format("The sweep is Slurm's job {}.", job)});
    }
    follower_.follow_all(folder_);
    follower_.end();
    if (reread_sweep()) observer_.swept(sweep_);
    const Index left = cells_left();
    if (left > 0 && job > 0 && !is_cancelled_) observer_.declined(explain_early_end(job, left));
    return {sweep_, follower_.records(), left == 0};
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::vector<SlurmTask> queued_tasks() const {
    return tasks_of(record_.job, [this] { return !control_.is_detached(); });
  }

  /// Returns whether other cells are skipped than before.
  bool reread_sweep() {
    std::optional<Sweep> sweep = read_sweep(folder_);
    if (!sweep)
      throw InputError(fmt::format("{} is missing. Restore it, or start the sweep again.",
                                   (folder_ / sweep_file).string()));
    const bool is_same =
        std::ranges::equal(sweep->cells, sweep_.cells, {}, &Cell::skip_reason, &Cell::skip_reason);
    sweep_ = std::move(*sweep);
    return !is_same;
  }

  Index cells_left() const {
    std::set<std::string> ended;
    for (const FollowedRun& run : follower_.runs()) {
      if (run.record().has_ended()) ended.insert(run.record().folder.filename().string());
    }
    return std::ranges::count_if(sweep_.cells, [&](const Cell& cell) {
      return cell.skip_reason.empty() && !ended.contains(cell.name);
    });
  }

  void obey() {
    if (control_.is_stop_wanted() && !std::exchange(is_cancelled_, true)) cancel_array(record_.job);
    if (control_.is_detached()) {
      throw std::runtime_error(fmt::format("Slurm's job {} {}. Resume {} to go on with it.",
                                           record_.job, is_cancelled_ ? "is cancelled" : "goes on",
                                           folder_.string()));
    }
    if (control_.is_paused() || control_.is_called()) {
      control_.serve([](const Command& /*command*/) {});
      control_.resume();
      observer_.declined("A sweep in Slurm cannot be paused or changed. Stop cancels its job.");
    }
  }

  void ask_slurm(bool is_ending) {
    // A cluster's controller serves everybody, so it is asked less and less often.
    interval_ = std::min<Clock::duration>(interval_ * 5 / 4, 30s);
    last_question_ = Clock::now();
    try {
      const std::vector<SlurmTask> tasks = queued_tasks();
      if (!tasks.empty()) queue_ = tasks_text(tasks);
      // A task that is requeued may first show as preempted, so one answer is not enough.
      const bool has_ended = std::ranges::all_of(tasks, &SlurmTask::has_ended);
      if (has_ended && (is_ending || seemed_ended_)) {
        record_.job = 0;
        write_slurm_record(folder_, record_);
      }
      if (has_ended) interval_ = 2s;
      seemed_ended_ = has_ended;
    } catch (const InputError&) {
      throw;
    } catch (const std::runtime_error& error) {
      queue_ = fmt::format("no answer ({})", error.what());
    }
    if (reread_sweep()) observer_.swept(sweep_);
  }

  std::string explain_early_end(Index job, Index left) const {
    return fmt::format(
        "Slurm's job {} ended with {} left. Its shards were last seen as: {}. Their output is in "
        "{}{}_*{}. Resume the folder to submit the rest.",
        job, counted(left, "cell"), queue_, (folder_ / slurm_log_prefix).string(), job,
        slurm_log_suffix);
  }

  fs::path folder_;
  Control& control_;
  Observer& observer_;
  SlurmRecord record_;
  Sweep sweep_;
  Follower follower_{observer_};
  std::string queue_ = "submitted";
  Clock::duration interval_ = 1s;
  Clock::time_point last_question_;
  bool is_cancelled_ = false;
  bool seemed_ended_ = false;
};

}  // namespace

SweepOutcome run_slurm_sweep(const Experiment& experiment, const fs::path& folder, Control& control,
                             Observer& observer) {
  const bool is_new = !is_there(folder / sweep_file);
  create_sweep(experiment, folder);
  SlurmSweep sweep(folder, control, observer);
  try {
    sweep.submit(experiment.slurm, experiment.settings.threads);
  } catch (const InputError&) {
    // Bad options leave nothing behind, so that the folder can take the corrected sweep.
    std::error_code ignored;
    for (const fs::path& path : {folder / sweep_file, folder / slurm_script, folder}) {
      if (is_new) fs::remove(path, ignored);
    }
    throw;
  }
  return sweep.follow();
}

SweepOutcome follow_slurm_sweep(const fs::path& folder, Control& control, Observer& observer) {
  return SlurmSweep(folder, control, observer).follow();
}

SlurmOptions slurm_options_in(const fs::path& folder) {
  return read_slurm_record(folder).options;
}

bool has_slurm_job(const fs::path& folder) {
  return read_slurm_record(folder).job > 0;
}

}  // namespace mantissa
