// The runs that are on the charts, with their whole histories, their names and their looks.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "core/experiments/results.hpp"
#include "core/experiments/tuning.hpp"
#include "core/experiments/view_file.hpp"
#include "core/planner/capacity_plan.hpp"
#include "core/runs/run_comparison.hpp"

namespace mantissa::ui {

/// A place in the palette. A preset has its own, so that the charts of one report agree.
int default_colour(const Recipe& recipe);

/// How a run is drawn. In a sweep, the runs of a precision differ only in `setting` and `dash`.
struct Look {
  int place = 0;        ///< In the palette and among the markers.
  std::string colour;   ///< The user's, as `#rrggbb`, in place of the palette's.
  std::string name;     ///< The user's, in place of its label. In a sweep, of its recipe's title.
  std::string setting;  ///< What a sweep has varied for it.
  int dash = 0;         ///< The number of that setting.
  bool hidden = false;
};

class RunSet {
 public:
  /// Whether the names and colours in a folder's view.json count.
  enum class Views : std::uint8_t { Saved, Ignored };

  RunSet() = default;
  explicit RunSet(std::vector<RunRecord> runs) { add(std::move(runs)); }
  explicit RunSet(Results results, Views views = Views::Saved);
  // The comparisons point into the runs.
  RunSet(const RunSet&) = delete;
  RunSet& operator=(const RunSet&) = delete;

  int size() const { return static_cast<int>(runs_.size()); }
  const std::vector<RunRecord>& records() const { return runs_; }
  const std::vector<RunComparison>& comparisons() const { return comparisons_; }
  const RunRecord& operator[](int run) const { return runs_[run]; }
  /// A run's repeats on other seeds are named, drawn and hidden with it.
  const Look& look(int run) const { return looks_[first_seed(run)]; }
  bool is_hidden(int run) const { return look(run).hidden; }
  int first_seed(int run) const { return number_of(*comparisons_[run].seeds.front()); }
  int number_of(const RunRecord& run) const { return static_cast<int>(&run - runs_.data()); }
  /// The first seeds: all of them, and those that are not hidden.
  std::vector<int> listed() const;
  std::vector<int> visible() const;
  /// The run with that folder name, or else the first seeds of the recipe with that name. Throws
  /// `InputError` if there is none.
  std::vector<int> named(const std::string& name) const;
  /// Whether any run's model generates images.
  bool has_samples() const {
    return std::ranges::any_of(
        runs_, [](const RunRecord& run) { return run.objective().generates_images; });
  }

  /// `opened` is the folder that they were read from, if any.
  void add(std::vector<RunRecord> runs, const std::filesystem::path& opened = {});
  void add(RunRecord run) { add(std::vector<RunRecord>{std::move(run)}); }
  /// `goes` is asked about every run before any is removed. Returns how many were.
  int remove_if(const std::function<bool(int run)>& goes);
  void clear();
  /// Calls `edit` with the records, then compares them afresh.
  template <class Edit>
  void change(const Edit& edit) {
    edit(std::span(runs_));
    compare();
  }

  void set_hidden(int run, bool hidden) { looks_[first_seed(run)].hidden = hidden; }
  /// An empty text brings the default back. In a sweep, both apply to the whole precision. They
  /// throw `InputError`.
  void set_name(int run, const std::string& name);
  void set_colour(int run, const std::string& colour);
  /// Into the view.json of each run's folder. Throws if one cannot be written.
  void save_looks() const;
  /// So that a later run with its folder's name does not take its look. Throws likewise.
  void forget_look(int run);

  /// That of the first run, which keeps the experiment's name and its figures.
  std::filesystem::path folder() const;
  bool is_from_one_folder() const;
  const SavedView& view() const;
  /// The change holds even if saving it throws.
  void edit_view(const std::function<void(SavedView&)>& edit);

  std::optional<Tuning> tuning;  ///< The latest, as is the plan.
  std::optional<CapacityPlan> plan;
  std::optional<Sweep> sweep;  ///< That the runs belong to, as is the lesson.
  std::optional<Lesson> lesson;
  std::vector<std::string> left_out;  ///< Why, for each run that could not be opened.

  static constexpr std::size_t max_name_length = 200;

 private:
  std::string key_of(int run) const;
  std::filesystem::path folder_of(int run) const;
  void tell_apart();
  Look saved_look(int run);
  void give_looks();
  void edit_look(int run, std::string Look::*part, const std::string& value);
  void compare();
  void name_runs();

  std::vector<RunRecord> runs_;
  std::vector<RunComparison> comparisons_;
  std::vector<Look> looks_;
  std::map<std::string, SavedView> views_;  ///< By folder.
  std::set<std::filesystem::path> opened_alone_;
  Views uses_ = Views::Saved;
};

}  // namespace mantissa::ui
