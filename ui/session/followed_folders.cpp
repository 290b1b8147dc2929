#include "ui/session/followed_folders.hpp"

#include <map>

namespace mantissa::ui {

void FollowedFolders::clear() {
  rest();
  folders_.clear();
}

void FollowedFolders::follow() {
  rest();
  run_folders_.clear();
  if (!folders_.empty())
    worker_ = std::make_unique<Worker>(JobRequest{.kind = JobKind::Follow, .folders = folders_});
}

// Runs are found by their folders, since they may be on the charts already, or have been removed.
FollowedFolders::Update FollowedFolders::collect_into(RunSet& runs) {
  Update update{worker_->collect()};
  Events& events = update.events;
  if (events.ended) clear();
  if (events.created.empty() && events.runs.empty()) return update;
  std::map<std::string, Index> places;
  for (int run = 0; run < runs.size(); ++run) places[runs[run].folder] = run;
  events.runs.resize(run_folders_.size() + events.created.size());
  std::vector<RunRecord> added;
  for (RunRecord& run : events.created) {
    std::optional<RunRecord>& reopened = events.runs[run_folders_.size()].reopened;
    const std::string& folder = run_folders_.emplace_back(run.folder);
    if (places.emplace(folder, runs.size() + std::ssize(added)).second) {
      added.push_back(std::move(run));
    } else if (!reopened) {
      reopened = std::move(run);
    }
  }
  update.has_changed = true;
  update.has_added = !added.empty();
  if (update.has_added) runs.add(std::move(added));
  runs.change([&](std::span<RunRecord> records) {
    for (std::size_t run = 0; run < events.runs.size(); ++run) {
      if (const auto place = places.find(run_folders_[run]); place != places.end())
        events.runs[run].apply_to(records[place->second]);
    }
  });
  return update;
}

}  // namespace mantissa::ui
