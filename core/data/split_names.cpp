#include "core/data/split_names.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "core/base/text.hpp"

namespace mantissa {
namespace {

/// In lower case. Digits, marks and a capital after a small letter all end a word.
std::vector<std::string> words_of_name(const std::string& name) {
  std::vector<std::string> words(1);
  bool follows_small = false;
  for (const char letter : name) {
    const bool is_small = letter >= 'a' && letter <= 'z';
    const bool is_capital = letter >= 'A' && letter <= 'Z';
    if (!is_small && (follows_small || !is_capital)) words.emplace_back();
    if (is_small || is_capital) words.back() += lower_case({&letter, 1});
    follows_small = is_small;
  }
  return words;
}

/// "trainset" becomes "train", and "images" nothing.
std::string_view without_filler(std::string_view word) {
  for (const std::string_view filler :
       {"dataset", "set", "data", "images", "image", "imgs", "img", "split", "files", "dir"}) {
    if (word.ends_with(filler)) return word.substr(0, word.size() - filler.size());
  }
  return word;
}

}  // namespace

SplitName split_name(const std::string& name) {
  using Role = SplitName::Role;
  static const std::map<std::string_view, Role> roles{{"train", Role::Train},
                                                      {"training", Role::Train},
                                                      {"trn", Role::Train},
                                                      {"val", Role::Validation},
                                                      {"valid", Role::Validation},
                                                      {"validate", Role::Validation},
                                                      {"validation", Role::Validation},
                                                      {"dev", Role::Validation},
                                                      {"test", Role::Test},
                                                      {"testing", Role::Test},
                                                      {"tests", Role::Test},
                                                      {"tst", Role::Test},
                                                      {"eval", Role::Test},
                                                      {"evaluation", Role::Test},
                                                      {"holdout", Role::Test}};
  SplitName found{name, Role::None, true};
  for (const std::string& word : words_of_name(name)) {
    const std::string_view stem = without_filler(word);
    const auto role = roles.find(stem);
    if (role != roles.end()) found.role = std::min(found.role, role->second);
    if (role == roles.end() && !stem.empty()) found.is_bare = false;
  }
  return found;
}

std::vector<SplitName> split_names(const std::set<std::string>& names) {
  std::vector<SplitName> all;
  all.reserve(names.size());
  for (const std::string& name : names) all.push_back(split_name(name));
  const auto rank = [](const SplitName& each) {
    return std::tuple(!each.trains(), !each.is_bare, each.role, each.name.size());
  };
  std::stable_sort(all.begin(), all.end(),
                   [&](const SplitName& a, const SplitName& b) { return rank(a) < rank(b); });
  return all;
}

}  // namespace mantissa
