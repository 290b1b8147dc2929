#include "ui/charts/saved_figures.hpp"

#include "core/base/text.hpp"

namespace mantissa::ui {
namespace {

constexpr std::array texts_and_ranges{"title", "caption", "x-range", "y-range"};

/// Of a figure that is not its charts' latest. It sorts after the latest, which has only `chart`.
std::string key_with_view(const OptionTexts& figure) {
  std::string key = figure.at("chart");
  for (const auto& [option, text] : content_of(figure)) {
    if (option != "chart") key.append(" --").append(option).append("=").append(text);
  }
  return key + " (earlier)";
}

/// The latest comes first.
std::vector<OptionTexts> figures_of(const SavedView& view, const std::string& charts) {
  std::vector<OptionTexts> figures;
  for (const auto& [key, figure] : view.figures) {
    if (key == charts || key.starts_with(charts + " "))
      figures.emplace_back(figure)["chart"] = charts;
  }
  return figures;
}

}  // namespace

void keep_figure(SavedView& view, const OptionTexts& figure) {
  OptionTexts earlier = std::exchange(view.figures[figure.at("chart")], figure);
  earlier["chart"] = figure.at("chart");
  if (std::ranges::any_of(texts_and_ranges, [&](const char* key) { return earlier.contains(key); }))
    view.figures[key_with_view(earlier)] = earlier;
  view.figures.erase(key_with_view(figure));
}

OptionTexts content_of(OptionTexts figure) {
  for (const char* key : texts_and_ranges) figure.erase(key);
  for (const char* key : {"preset", "size", "hide"}) figure.erase(key);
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

OptionTexts dressed_as_saved(OptionTexts shown, const SavedView& view) {
  std::vector<OptionTexts> saved = figures_of(view, shown.at("chart"));
  if (const auto same = std::ranges::find(saved, content_of(shown), content_of);
      same != saved.end()) {
    shown.merge(*same);
  } else if (!saved.empty()) {
    for (const char* key : {"preset", "size"}) shown.insert(saved.front().extract(key));
  }
  return shown;
}

OptionTexts over_saved_figure(OptionTexts given, const RunSet& runs) {
  const auto view_of = [&](const OptionTexts& figure) {
    return content_of(options_of(request_from(figure, runs), runs));
  };
  for (const OptionTexts& figure :
       figures_of(runs.view(), key_of(request_from(given, runs).charts))) {
    OptionTexts saved = for_present_runs(figure, runs);
    if (given.contains("preset")) saved.erase("size");
    OptionTexts both = given;
    both.insert(saved.begin(), saved.end());
    if (view_of(both) == view_of(saved)) return both;
  }
  return given;
}

}  // namespace mantissa::ui
