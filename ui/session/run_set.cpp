#include "ui/session/run_set.hpp"

#include <QThreadPool>
#include <fmt/core.h>

#include <utility>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/user_text.hpp"

namespace mantissa::ui {
namespace {

bool is_hex_colour(const std::string& text) {
  return text.size() == 7 && text.front() == '#' &&
         text.find_first_not_of("0123456789abcdef", 1) == std::string::npos;
}

/// Another window may have saved other runs' looks there since, so the file is read again.
void rewrite_view(const std::filesystem::path& folder,
                  const std::function<void(SavedView&)>& edit) {
  if (folder.empty()) return;
  SavedView view = read_view(folder);
  edit(view);
  write_view(folder, view);
}

}  // namespace

int default_colour(const Recipe& recipe) {
  const auto presets = all_presets();
  const auto preset = std::find_if(presets.begin(), presets.end(), [&](const Preset& candidate) {
    return candidate.recipe.name == recipe.name;
  });
  return static_cast<int>(preset - presets.begin());
}

RunSet::RunSet(Results results, Views views)
    : tuning(std::move(results.tuning)),
      sweep(std::move(results.sweep)),
      lesson(std::move(results.lesson)),
      left_out(std::move(results.left_out)),
      uses_(views) {
  add(std::move(results.runs), results.folder);
}

std::vector<int> RunSet::listed() const {
  std::vector<int> firsts;
  for (int run = 0; run < size(); ++run) {
    if (first_seed(run) == run) firsts.push_back(run);
  }
  return firsts;
}

std::vector<int> RunSet::visible() const {
  std::vector<int> shown = listed();
  std::erase_if(shown, [&](int run) { return is_hidden(run); });
  return shown;
}

std::vector<int> RunSet::named(const std::string& name) const {
  constexpr std::size_t max_listed = 24;
  std::vector<int> of_recipe;
  std::vector<std::string> names;
  for (int run = 0; run < size(); ++run) {
    const std::string own = runs_[run].folder.filename();
    if (own == name) return {run};
    if (names.size() < max_listed) names.push_back(own);
    if (runs_[run].recipe.name == name && first_seed(run) == run) of_recipe.push_back(run);
  }
  if (!of_recipe.empty()) return of_recipe;
  throw InputError(fmt::format("There is no run \"{}\". Use a precision, or one of {}{}.", name,
                               join(names, ", "), runs_.size() > max_listed ? " and so on" : ""));
}

void RunSet::add(std::vector<RunRecord> runs, const std::filesystem::path& opened) {
  if (std::error_code absent; runs.size() == 1 && equivalent(runs[0].folder, opened, absent))
    opened_alone_.insert(runs[0].folder);
  std::move(runs.begin(), runs.end(), std::back_inserter(runs_));
  comparisons_ = compare_runs(runs_);
  give_looks();
  name_runs();
}

std::string RunSet::key_of(int run) const {
  return sweep ? runs_[run].recipe.name : runs_[first_seed(run)].folder.filename().string();
}

/// That keeps its look. The folder around a run that was opened alone may be any of the user's.
std::filesystem::path RunSet::folder_of(int run) const {
  const std::filesystem::path& own = runs_[run].folder;
  return opened_alone_.contains(own) ? own : own.parent_path();
}

/// Its place is negative if none was saved.
Look RunSet::saved_look(int run) {
  const std::filesystem::path parent = folder_of(run);
  const auto [entry, is_new] = views_.try_emplace(parent);
  try {
    if (is_new && uses_ == Views::Saved && !parent.empty()) entry->second = read_view(parent);
  } catch (const InputError& error) {
    left_out.push_back(std::string(error.what()) + " Its runs open with their default names.");
  }
  const auto found = entry->second.runs.find(key_of(run));
  if (found == entry->second.runs.end()) return {-1};
  OptionTexts& saved = found->second;
  const Index place = std::clamp<Index>(parse_integer(saved["marker"]).value_or(-1), -1, 1 << 20);
  return {static_cast<int>(place), is_hex_colour(saved["colour"]) ? saved["colour"] : "",
          one_line(saved["name"])};
}

void RunSet::give_looks() {
  std::set<int> taken;
  std::map<std::string, int> first_of_recipe;
  int first_free = 0;
  for (int run = 0; run < size(); ++run) {
    const int model = sweep ? first_of_recipe.try_emplace(runs_[run].recipe.name, run).first->second
                            : first_seed(run);
    if (run == std::ssize(looks_) && model != run) {
      looks_.push_back(looks_[model]);
      looks_.back().hidden = false;
    } else if (run == std::ssize(looks_)) {
      while (taken.contains(first_free)) ++first_free;
      int& place = looks_.emplace_back(saved_look(run)).place;
      if (place < 0 || taken.contains(place)) place = default_colour(runs_[run].recipe);
      if (taken.contains(place)) place = first_free;
    }
    taken.insert(looks_[run].place);
  }
}

// A live change parts a run from its other seeds, whose look it had.
void RunSet::tell_apart() {
  std::set<int> taken;
  std::vector<int> parted;
  for (const int run : listed()) {
    if (!taken.insert(looks_[run].place).second) parted.push_back(run);
  }
  for (int place = 0; const int run : parted) {
    while (!taken.insert(place).second) ++place;
    looks_[run] = {place};
  }
}

void RunSet::compare() {
  comparisons_ = compare_runs(runs_);
  if (!sweep) tell_apart();
  name_runs();
}

void RunSet::name_runs() {
  std::map<std::string, int> settings;
  for (int run = 0; run < size(); ++run) {
    RunComparison& own = comparisons_[run];
    const std::size_t title = one_line(runs_[run].recipe.title).size();
    if (sweep) {
      Look& look = looks_[run];
      look.setting = own.seeds_label.substr(std::min(title + 2, own.seeds_label.size()));
      look.dash =
          settings.try_emplace(look.setting, static_cast<int>(settings.size())).first->second;
    }
    const std::string& name = look(run).name;
    if (name.empty()) continue;
    if (sweep) {
      for (std::string* label : {&own.label, &own.seeds_label}) label->replace(0, title, name);
    } else {
      own.label = own.seeds_label = name;
      if (own.seeds.size() > 1) own.label += fmt::format(", seed {}", runs_[run].settings.seed);
    }
  }
}

int RunSet::remove_if(const std::function<bool(int run)>& goes) {
  std::vector<int> kept;
  for (int run = 0; run < size(); ++run) {
    if (!goes(run)) kept.push_back(run);
  }
  const int removed = size() - static_cast<int>(kept.size());
  if (removed == 0) return 0;
  std::vector<RunRecord> all = std::exchange(runs_, {});
  const std::vector<Look> looks = std::exchange(looks_, {});
  for (const int run : kept) {
    runs_.push_back(std::move(all[run]));
    looks_.push_back(looks[run]);
  }
  compare();
  return removed;
}

void RunSet::clear() {
  // Giving a gigabyte of history back to the system would hold up the window.
  QThreadPool::globalInstance()->start(
      [old = std::make_shared<std::vector<RunRecord>>(std::exchange(runs_, {}))] { old->clear(); });
  looks_.clear();
  comparisons_.clear();
  views_.clear();
  opened_alone_.clear();
  left_out.clear();
}

void RunSet::edit_look(int run, std::string Look::*part, const std::string& value) {
  for (int other = 0; other < size(); ++other) {
    if (sweep ? key_of(other) == key_of(run) : first_seed(other) == first_seed(run))
      looks_[other].*part = value;
  }
}

void RunSet::set_name(int run, const std::string& name) {
  if (characters(name) > max_name_length)
    throw InputError(fmt::format("A name may have {} characters. Shorten it.", max_name_length));
  edit_look(run, &Look::name, one_line(trimmed(name)));
  compare();
}

void RunSet::set_colour(int run, const std::string& colour) {
  if (!colour.empty() && !is_hex_colour(lower_case(colour)))
    throw InputError(fmt::format("A colour cannot be \"{}\". Write it like #0072b2.", colour));
  edit_look(run, &Look::colour, lower_case(colour));
}

void RunSet::save_looks() const {
  std::map<std::filesystem::path, std::map<std::string, OptionTexts>> by_folder;
  for (const int run : listed()) {
    const Look& own = looks_[run];
    by_folder[folder_of(run)][key_of(run)] = {
        {"marker", std::to_string(own.place)}, {"colour", own.colour}, {"name", own.name}};
  }
  for (auto& folder_looks : by_folder) {
    rewrite_view(folder_looks.first, [&](SavedView& view) {
      folder_looks.second.merge(view.runs);
      view.runs = folder_looks.second;
    });
  }
}

void RunSet::forget_look(int run) {
  if (sweep || opened_alone_.contains(runs_[run].folder)) return;
  const auto forget = [&](SavedView& view) { view.runs.erase(runs_[run].folder.filename()); };
  forget(views_[folder_of(run)]);
  rewrite_view(folder_of(run), forget);
}

std::filesystem::path RunSet::folder() const {
  return runs_.empty() ? "" : folder_of(0);
}

bool RunSet::is_from_one_folder() const {
  return std::ranges::all_of(listed(), [&](int run) { return folder_of(run) == folder(); });
}

const SavedView& RunSet::view() const {
  static const SavedView none;
  const auto found = views_.find(folder());
  return found == views_.end() ? none : found->second;
}

void RunSet::edit_view(const std::function<void(SavedView&)>& edit) {
  edit(views_[folder()]);
  rewrite_view(folder(), edit);
}

}  // namespace mantissa::ui
