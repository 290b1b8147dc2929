#include "core/remote/detached_job.hpp"

#include <fmt/core.h>

#include "core/base/line_tail.hpp"
#include "core/base/machine.hpp"
#include "core/base/process.hpp"
#include "core/base/text.hpp"
#include "core/jobs/slurm_sweep.hpp"
#include "core/planner/gpus.hpp"
#include "core/remote/job_host.hpp"
#include "core/remote/result_files.hpp"

namespace mantissa::remote {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr const char* start_file = "start.json";
constexpr const char* state_file = "state.json";
constexpr const char* orders_file = "orders.jsonl";
constexpr const char* job_lock = "lock";
/// Room that is given up when the disk is full, so that the job can still say so.
constexpr const char* reserve_file = "reserve";
constexpr auto heartbeat = 5s;

/// Waits up to a few seconds for `is_ready`.
void wait_briefly(const std::function<bool()>& is_ready) {
  for (int tries = 0; tries < 1000 && !is_ready(); ++tries) std::this_thread::sleep_for(10ms);
}

void obey_new_orders(const fs::path& file, TailPosition& position, JobHost& host) {
  const std::string lines = read_new_lines(file, position).text;
  for (const std::string_view line : split(lines, '\n')) {
    try {
      if (!line.empty()) host.obey(decode<Order>(line));
    } catch (const InputError&) {
      continue;  // A server that was killed may have left half a line. Its client repeats it.
    }
  }
}

}  // namespace

DetachedJob::DetachedJob(fs::path folder) : folder_(std::move(folder)), files_(folder_ / ".job") {}

std::optional<SavedJob> DetachedJob::saved_state() const {
  if (!is_there(files_ / state_file)) return std::nullopt;
  try {
    return decode<SavedJob>(read_file(files_ / state_file));
  } catch (const InputError&) {
    return std::nullopt;  // It is not synced, so a power cut may have emptied it.
  }
}

bool DetachedJob::is_alive(const SavedJob& job) const {
  if (job.status.has_ended) return false;
  if (job.lock_host == host_name()) return is_locked(files_ / job_lock);
  const std::chrono::nanoseconds written(
      version_of(files_ / state_file).value_or(FileVersion{}).written_ns);
  return std::chrono::system_clock::now().time_since_epoch() - written < 20 * heartbeat;
}

bool DetachedJob::is_same_work(const JobRequest& job) const {
  if (job.kind == JobKind::Resume || job.kind == JobKind::Attach) return true;
  // Repeating one of these resumes it, while a comparison would add runs.
  if (job.kind != JobKind::Sweep && job.kind != JobKind::Lesson) return false;
  const JobRequest going = decode<Start>(read_file(files_ / start_file)).job;
  return encode(Start{.job = going}) == encode(Start{.job = job});
}

void DetachedJob::start(const Start& start) const {
  const JobKind kind = start.job.kind;
  if (!is_there(folder_) && kind != JobKind::Comparison && !start.held.empty()) {
    throw InputError(fmt::format(
        "{} is no longer there. To go on with the mirror's copy on your own machine, delete its "
        "remote.json.",
        folder_.string()));
  }
  create_folders(files_);
  // A broken connection's server may still be starting this very job.
  std::optional<FileLock> turn;
  wait_briefly([&] { return turn.emplace(files_ / "starting").is_held(); });
  const std::optional<SavedJob> earlier = saved_state();
  if (earlier && earlier->id == start.id) return;
  if (earlier && is_alive(*earlier)) {
    if (is_same_work(start.job)) return;
    throw InputError(
        "Another job is still training in this folder. Resume the folder to attach to it, or "
        "choose another folder.");
  }
  if (kind != JobKind::Attach || has_slurm_job(folder_)) launch(start);
}

void DetachedJob::launch(const Start& start) const {
  // A new run takes the first name that is free.
  for (const std::string& name : start.taken_names) {
    if (!is_there(folder_ / name)) create_folders(folder_ / name);
  }
  wait_briefly([&] { return !is_locked(files_ / job_lock); });
  write_file(files_ / orders_file, "");
  write_file(files_ / start_file,
             encode(Start{.id = start.id, .job = start.job, .gpus = start.gpus}));
  const ProgramOutput launch = run_program({own_executable(), "serve", "--job", folder_}, [] {
                                 return true;
                               }).value_or(ProgramOutput{});
  if (launch.status != 0) throw std::runtime_error(std::string(trimmed(launch.errors)));
  if (saved_state().value_or(SavedJob{}).id != start.id)
    throw InputError("The folder's last job is still ending. Try again in a moment.");
}

void DetachedJob::send(std::span<const Order> orders) const {
  if (orders.empty()) return;
  OutputFile file(files_ / orders_file, OutputFile::Earlier::Keep);
  for (const Order& order : orders) file.write("\n" + encode(order));
  file.close();
}

SavedJob DetachedJob::state() const {
  if (SavedJob job = saved_state().value_or(SavedJob{.lock_host = host_name()}); is_alive(job))
    return job;
  // It may have ended properly since that was read.
  SavedJob job = saved_state().value_or(SavedJob{});
  if (!job.status.has_ended) {
    job.status.has_ended = true;
    job.status.runs.clear();
    job.status.failure = {
        "The job's process has gone. The machine may have restarted, run out of memory or disk "
        "space, or ended it at logout. Resume the folder to go on from its checkpoints."};
  }
  return job;
}

void DetachedJob::discard() const {
  if (is_alive(saved_state().value_or(SavedJob{.status = {.has_ended = true}}))) return;
  std::error_code ignored;
  for (const std::string& name : names_in(folder_)) {
    if (fs::is_directory(folder_ / name, ignored)) fs::remove(folder_ / name, ignored);
  }
  if (!names_in(folder_).empty()) return;
  fs::remove_all(files_, ignored);
  fs::remove(folder_, ignored);
}

JobRequest DetachedJob::with_full_folders(JobRequest job) const {
  job.folder = folder_;
  for (fs::path& run : job.folders) run = folder_ / run;
  return job;
}

void DetachedJob::save(const SavedJob& job) const {
  const std::string text = encode(job);
  try {
    write_file(files_ / state_file, text);
  } catch (const std::exception&) {
    if (!job.status.has_ended) return;  // The runs will meet the same fault, and name it.
    fs::remove(files_ / reserve_file);
    write_file(files_ / state_file, text);
  }
}

void DetachedJob::run(Control& control) const {
  using Clock = std::chrono::steady_clock;
  const FileLock lock(files_ / job_lock);
  const auto start = decode<Start>(read_file(files_ / start_file));
  if (!lock.is_held() || saved_state().value_or(SavedJob{}).id == start.id) return;
  const std::string lock_host = is_locked(files_ / job_lock) ? host_name() : "";
  write_file(files_ / reserve_file, std::string(std::size_t{32} << 10, ' '));
  write_file(files_ / state_file, encode(SavedJob{start.id, lock_host}));
  go_to_background();

  use_clients_gpus(start.gpus);
  JobHost host(with_full_folders(start.job), control);
  TailPosition orders;
  Clock::time_point earliest;
  Clock::time_point latest;
  for (bool has_ended = false; !has_ended;) {
    has_ended = host.wait_for_end(50ms);
    obey_new_orders(files_ / orders_file, orders, host);
    const Clock::time_point now = Clock::now();
    if (!has_ended && now < (host.has_news() ? earliest : latest)) continue;
    SavedJob job = host.state();
    job.id = start.id;
    job.lock_host = lock_host;
    has_ended = job.status.has_ended;
    save(job);
    // It takes at most a fiftieth of a core from the training.
    earliest = now + std::max<Clock::duration>(100ms, 50 * (Clock::now() - now));
    latest = now + heartbeat;
    earliest = std::min(earliest, latest);
  }
  std::error_code ignored;
  fs::remove(files_ / reserve_file, ignored);
}

}  // namespace mantissa::remote
