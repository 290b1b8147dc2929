#include "core/data/normalization.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace mantissa {
namespace {

/// NaN for what is no number.
std::vector<double> numbers_between_commas(std::string_view text) {
  std::vector<double> numbers;
  for (const std::string_view part : split(text, ','))
    numbers.push_back(parse_double(part).value_or(std::nan("")));
  return numbers;
}

}  // namespace

void Normalization::check_count(Index count, std::string_view noun) const {
  if (means.size() <= 1 || std::ssize(means) == count) return;
  throw InputError(
      fmt::format("--normalize has {} means and standard deviations, but the data has {}. Give "
                  "one pair for all, such as 0.5:0.25, or one for each, with decimal points.",
                  means.size(), counted(count, noun)));
}

std::string Normalization::text() const {
  return fmt::format("the mean{0} {1} and the standard deviation{0} {2}",
                     means.size() > 1 ? "s" : "", fmt::join(means, ", "),
                     fmt::join(deviations, ", "));
}

Normalization parse_normalization(std::string_view text) {
  using Kind = Normalization::Kind;
  const std::string word = lower_case(trimmed(text));
  if (word.empty()) return {};
  if (word == "none") return {Kind::None};
  if (word == "imagenet") return {Kind::Given, {0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}};
  const std::vector<std::string_view> parts = split(word, ':');
  if (parts.size() == 2) {
    Normalization given{Kind::Given, numbers_between_commas(parts[0]),
                        numbers_between_commas(parts[1])};
    const auto is_mean = [](double value) { return std::abs(value) < 1e30; };
    const auto is_deviation = [](double value) { return value > 1e-30 && value < 1e30; };
    if (!given.means.empty() && given.means.size() == given.deviations.size() &&
        std::all_of(given.means.begin(), given.means.end(), is_mean) &&
        std::all_of(given.deviations.begin(), given.deviations.end(), is_deviation))
      return given;
  }
  throw InputError(
      fmt::format("--normalize cannot be \"{}\". Use none, imagenet, or a mean and a positive "
                  "standard deviation, such as 0.5:0.25 or 0.5,0.4,0.3:0.2,0.2,0.2.",
                  text));
}

}  // namespace mantissa
