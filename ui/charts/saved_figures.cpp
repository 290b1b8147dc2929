#include "ui/charts/saved_figures.hpp"

#include "core/base/text.hpp"
#include "core/base/user_text.hpp"

namespace mantissa::ui {
namespace {

constexpr std::array own_choices{"title",   "caption", "size",
                                 "x-range", "y-range", "second-y-range"};

/// Of a figure that is not its charts' latest. It sorts after the latest, which has only `chart`.
std::string key_with_view(const OptionTexts& figure) {
  std::string key = figure.at("chart");
  for (const auto& [option, text] : content_of(figure)) {
    if (option != "chart") key.append(" --").append(option).append("=").append(text);
  }
  return key + " --preset=" + preset_of(figure);
}

/// The latest comes first, unless another has the preset that is wanted.
std::vector<OptionTexts> figures_of(const SavedView& view, const std::string& charts,
                                    const OptionTexts& wanted) {
  std::vector<OptionTexts> figures;
  for (const auto& [key, figure] : view.figures) {
    if (key == charts || key.starts_with(charts + " "))
      figures.emplace_back(figure)["chart"] = charts;
  }
  if (wanted.contains("preset"))
    std::ranges::stable_partition(
        figures, [&](const OptionTexts& figure) { return preset_of(figure) == preset_of(wanted); });
  return figures;
}

}  // namespace

void keep_figure(SavedView& view, const OptionTexts& figure) {
  OptionTexts earlier = std::exchange(view.figures[figure.at("chart")], figure);
  earlier["chart"] = figure.at("chart");
  if (std::ranges::any_of(own_choices, [&](const char* key) { return earlier.contains(key); }))
    view.figures[key_with_view(earlier)] = earlier;
  view.figures.erase(key_with_view(figure));
}

std::string preset_of(const OptionTexts& figure) {
  return figure.contains("preset") ? lower_case(figure.at("preset")) : "page";
}

OptionTexts content_of(OptionTexts figure) {
  for (const char* key : own_choices) figure.erase(key);
  for (const char* key : {"preset", "hide"}) figure.erase(key);
  return figure;
}

OptionTexts for_present_runs(OptionTexts saved, const RunSet& runs) {
  const auto is_present = [&](std::string_view name) {
    return std::ranges::any_of(runs.records(), [&](const RunRecord& run) {
      return run.folder.filename() == name || run.recipe.name == name;
    });
  };
  if (saved.contains("run") && !is_present(saved["run"])) {
    saved.erase("run");
    saved.erase("layer");
  }
  if (saved.contains("hide")) {
    std::vector<std::string> hidden;
    for (const std::string_view name : split(saved["hide"], ',')) {
      if (is_present(name)) hidden.emplace_back(name);
    }
    saved["hide"] = join(hidden, ",");
  }
  return saved;
}

std::optional<OptionTexts> saved_figure(const OptionTexts& wanted, const SavedView& view) {
  const std::vector<OptionTexts> saved = figures_of(view, wanted.at("chart"), wanted);
  const auto same = std::ranges::find(saved, content_of(wanted), content_of);
  return same == saved.end() ? std::nullopt : std::optional(*same);
}

OptionTexts over_saved_figure(OptionTexts given, const RunSet& runs) {
  const auto view_of = [&](const OptionTexts& figure) {
    return content_of(options_of(request_from(figure, runs), runs));
  };
  for (const OptionTexts& figure :
       figures_of(runs.view(), key_of(request_from(given, runs).charts), given)) {
    OptionTexts saved = for_present_runs(figure, runs);
    if (given.contains("preset") && preset_of(given) != preset_of(saved)) saved.erase("size");
    OptionTexts both = given;
    both.insert(saved.begin(), saved.end());
    if (view_of(both) == view_of(saved)) return both;
  }
  return given;
}

}  // namespace mantissa::ui
