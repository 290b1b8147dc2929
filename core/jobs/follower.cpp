#include "core/jobs/follower.hpp"

#include <thread>

#include "core/experiments/lesson_folder.hpp"
#include "core/experiments/tuning_file.hpp"
#include "core/runs/run_folder.hpp"
#include "core/runs/run_json.hpp"

namespace mantissa {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

FollowedRun* Follower::follow(const fs::path& run) {
  FollowedRun*& followed = by_folder_[run.string()];
  if (followed != nullptr || !has_changed(run / run_file)) return followed;
  try {
    return followed = &runs_.emplace_back(run, runs_.size(), observer_);
  } catch (const InputError&) {
    return nullptr;  // Opening the folder names the damage.
  }
}

void Follower::follow_all(const fs::path& folder) {
  if (is_there(folder / run_file)) {
    follow(folder);
    return;
  }
  // New ones come in the order in which they were made, as when the folder is opened.
  std::multimap<Index, fs::path> by_age;
  for (const fs::path& run : run_folders_in(folder)) {
    if (by_folder_[run.string()] != nullptr) continue;
    try {
      by_age.emplace(read_run_json(run / run_file).created_us, run);
    } catch (const InputError&) {
      continue;
    }
  }
  for (const auto& [created_us, run] : by_age) follow(run);
}

bool Follower::has_changed(const fs::path& file) {
  const std::optional<FileVersion> version = version_of(file);
  return std::exchange(versions_[file.string()], version) != version;
}

void Follower::poll() {
  for (FollowedRun& run : runs_) run.poll();
}

void Follower::poll_outcome(const fs::path& folder) {
  try {
    if (const auto tuning = has_changed(folder / tuning_file) ? read_tuning(folder) : std::nullopt)
      observer_.tuned(*tuning);
    if (const auto lesson =
            has_changed(folder / conclusion_file) ? read_lesson_in(folder) : std::nullopt)
      observer_.concluded(*lesson);
  } catch (const InputError& error) {
    observer_.declined(error.what());
  }
}

void Follower::end() {
  for (FollowedRun& run : runs_) run.end();
}

std::vector<RunRecord> Follower::records() const {
  std::vector<RunRecord> records;
  records.reserve(runs_.size());
  for (const FollowedRun& run : runs_) records.push_back(run.record());
  return records;
}

void rest_after_look(std::chrono::steady_clock::time_point start, const Control& control) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point now = Clock::now();
  const Clock::time_point end = now + std::clamp<Clock::duration>(20 * (now - start), 100ms, 2s);
  do {
    std::this_thread::sleep_for(20ms);
  } while (Clock::now() < end && !control.is_stopped());
}

void follow_folders(std::span<const fs::path> folders, const Control& control, Observer& observer) {
  // Auto-tune leaves its folder for a moment between two trials.
  constexpr auto max_gap = 1s;
  Follower follower(observer);
  for (auto last_seen = std::chrono::steady_clock::now(); !control.is_stopped();) {
    const auto start = std::chrono::steady_clock::now();
    if (std::ranges::any_of(folders, is_in_training)) last_seen = start;
    for (const fs::path& folder : folders) follower.follow_all(folder);
    follower.poll();
    for (const fs::path& folder : folders) follower.poll_outcome(folder);
    if (start - last_seen > max_gap) {
      follower.end();
      return;
    }
    rest_after_look(start, control);
  }
}

}  // namespace mantissa
