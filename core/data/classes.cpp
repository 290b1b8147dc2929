#include "core/data/classes.hpp"

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <numeric>

#include "core/base/text.hpp"
#include "core/data/example_order.hpp"

namespace mantissa {

std::pair<std::vector<std::string>, Labels> number_classes(const std::vector<std::string>& texts) {
  const bool are_numbers = std::all_of(texts.begin(), texts.end(), [](const std::string& text) {
    return std::isfinite(parse_double(text).value_or(std::nan("")));
  });
  const auto key_of = [&](const std::string& text) {
    return are_numbers ? std::pair(parse_double(text).value_or(0), std::string())
                       : std::pair(0.0, text);
  };
  std::map<std::pair<double, std::string>, std::int32_t> places;
  for (const std::string& text : texts) places.emplace(key_of(text), 0);
  std::vector<std::string> names;
  for (auto& [key, place] : places) {
    place = static_cast<std::int32_t>(names.size());
    names.push_back(are_numbers ? exact_text(key.first) : key.second);
  }
  Labels labels;
  labels.reserve(texts.size());
  for (const std::string& text : texts) labels.push_back(places.at(key_of(text)));
  return {std::move(names), std::move(labels)};
}

Division stratified(const Labels& labels) {
  if (labels.empty()) return {};
  std::vector<Index> to_hold(*std::max_element(labels.begin(), labels.end()) + 1);
  for (const std::int32_t label : labels) ++to_hold[label];
  for (Index& count : to_hold) count = (count + 2) / 5;
  Division division;
  division.test.reserve(std::accumulate(to_hold.begin(), to_hold.end(), Index{0}));
  std::vector<bool> is_held(labels.size());
  for (const Index example : fixed_order(std::ssize(labels), true)) {
    if (to_hold[labels[example]]-- <= 0) continue;
    division.test.push_back(example);
    is_held[example] = true;
  }
  division.train.reserve(labels.size() - division.test.size());
  for (Index example = 0; example < std::ssize(labels); ++example) {
    if (!is_held[example]) division.train.push_back(example);
  }
  return division;
}

void note_lookalikes(const std::vector<std::string>& names, std::string_view what,
                     std::vector<std::string>& notes) {
  std::map<std::string, const std::string*> seen;
  std::vector<std::string> pairs;
  for (const std::string& name : names) {
    std::string key = lower_case(name);
    std::erase_if(key, [](char letter) { return letter == ' ' || letter == '_'; });
    if (key.ends_with('.')) key.pop_back();
    // One letter's case may well be its meaning.
    if (name.size() < 2) continue;
    const auto [earlier, is_new] = seen.emplace(std::move(key), &name);
    if (!is_new) pairs.push_back(fmt::format(R"("{}" and "{}")", *earlier->second, name));
  }
  if (pairs.empty()) return;
  notes.push_back(
      fmt::format("Warning: these {} differ only in case, spaces or a full stop: {}. They are "
                  "kept apart. If they mean the same, spell them alike.",
                  what, some_of(pairs)));
}

void count_classes(const std::vector<std::string>& names, const Labels& train, const Labels& test,
                   DataInfo& info) {
  constexpr std::size_t shown = 12;
  info.classes = std::ssize(names);
  info.train_examples = std::ssize(train);
  info.test_examples = std::ssize(test);
  info.class_list.resize(std::max<std::size_t>(1, names.size()), {"(no classes)"});
  for (std::size_t label = 0; label < names.size(); ++label)
    info.class_list[label].name = names[label];
  for (const std::int32_t label : test) ++info.class_list[label].test_examples;
  for (Index example = 0; example < info.train_examples; ++example) {
    ClassInfo& own = info.class_list[train[example]];
    ++own.train_examples;
    if (own.first_examples.size() < shown) own.first_examples.push_back(example);
  }
  note_lookalikes(names, "classes", info.notes);
}

std::string some_of(const std::vector<std::string>& names, std::size_t most) {
  if (names.size() <= most) return join(names, ", ");
  return fmt::format("{} and {} more",
                     join({names.begin(), names.begin() + static_cast<Index>(most)}, ", "),
                     names.size() - most);
}

std::string skipped_note(Index count, const std::vector<std::string>& names) {
  const Index named = std::min<Index>(10, std::ssize(names));
  return fmt::format("Skipped {}: {}{}.", counted(count, "file"),
                     join({names.begin(), names.begin() + named}, ", "),
                     count > named ? ", and more that run.json lists" : "");
}

}  // namespace mantissa
