#include "app/options.hpp"

#include <fmt/core.h>
#include <CLI/CLI.hpp>
#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace mantissa {
namespace {

template <class Value, class Read>
void store_values(const std::string& given, Value& target, std::vector<Value>* list,
                  const Read& read) {
  if (list == nullptr) {
    target = read(given);
    return;
  }
  list->clear();
  for (const std::string_view each : split(given, ',')) list->push_back(read(trimmed(each)));
  target = list->front();
  if (list->size() == 1) list->clear();
}

}  // namespace

void Options::add(const std::string& name, const std::string& value, const std::string& help,
                  const Store& store) {
  app_.add_option_function<std::string>(name, store, help)
      ->type_name(value)
      ->group(group_)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
}

void Options::require(const std::string& name) {
  app_.get_option(name)->required();
}

void Options::exclude(const std::string& name, const std::string& other) {
  app_.get_option(name)->excludes(app_.get_option(other));
}

void Options::integer(const std::string& name, Index& target, Index least, const std::string& help,
                      std::vector<Index>* list) {
  add(name, list != nullptr ? "N,N,..." : "N", help, [=, &target](const std::string& given) {
    store_values(given, target, list,
                 [&](std::string_view text) { return integer_in(name, text, least); });
  });
}

void Options::number(const std::string& name, double& target, Zero zero, const std::string& help,
                     std::vector<double>* list) {
  add(name, list != nullptr ? "X,X,..." : "X", help, [=, &target](const std::string& given) {
    store_values(given, target, list, [&](std::string_view text) {
      const double value = parse_double(text).value_or(-1);
      const bool fits = value > 0 || (value == 0 && zero == Zero::Allowed);
      if (!fits) reject(name, text, "a positive number with a decimal point, like 0.001 or 1e-3");
      return value;
    });
  });
}

void Options::size(const std::string& name, Index& target, const std::string& help) {
  add(name, "SIZE", help, [=, &target](const std::string& given) {
    target = parse_bytes(given).value_or(0);
    if (target == 0) reject(name, given, "a size such as 512MiB, 11GiB or 11GB");
  });
}

void Options::choice(const std::string& name, const std::string& choices, const std::string& help,
                     const Store& store) {
  add(name, choices, help, [=](const std::string& given) {
    const std::string word = lower_case(given);
    const auto known = split(choices, '|');
    if (std::count(known.begin(), known.end(), word) == 0) reject(name, given, choices);
    store(word);
  });
}

void Options::choice(const std::string& name, const std::string& choices, std::string& target,
                     const std::string& help) {
  choice(name, choices, help, [&target](const std::string& word) { target = word; });
}

Index Options::integer_in(std::string_view name, std::string_view given, Index least) {
  const Index value = parse_integer(given).value_or(least - 1);
  if (value < least) reject(name, given, fmt::format("a whole number from {}", least));
  return value;
}

void Options::reject(std::string_view name, std::string_view given, std::string_view wanted) {
  throw InputError(fmt::format("{} cannot be \"{}\". Use {}.", name, given, wanted));
}

void Options::add_flag(const std::string& name, const std::string& help,
                       const std::function<void()>& set) {
  app_.add_flag_callback(name, set, help)->group(group_);
}

}  // namespace mantissa
