#include "core/numeric/loss_scale.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace mantissa {

bool is_scale(double value) {
  return value >= 1 / LossScale::ceiling && value <= LossScale::ceiling;
}

std::optional<double> parse_scale_value(std::string_view text) {
  const double value = text.starts_with("2^")
                           ? std::exp2(parse_double(text.substr(2)).value_or(-1e9))
                           : parse_double(text).value_or(0);
  return is_scale(value) ? std::optional(value) : std::nullopt;
}

LossScale parse_loss_scale(std::string_view text) {
  const std::string word = lower_case(trimmed(text));
  const std::vector<std::string_view> parts = split(word, ':');
  const auto number = [](std::string_view part) { return parse_scale_value(part).value_or(0); };
  if (word == "none") return {};
  LossScale scale{ScaleMode::Static, number(word)};
  if (parts[0] == "dynamic" && parts.size() <= 3) {
    scale = LossScale::dynamic();
    if (parts.size() > 1) scale.initial = number(parts[1]);
    if (parts.size() > 2) scale.growth_interval = number(parts[2]);
  }
  if (is_scale(scale.initial) && scale.growth_interval >= 1 && scale.growth_interval < 1e18)
    return scale;
  throw InputError(fmt::format(
      "\"{}\" is no loss scale. Use dynamic, none, a positive number such as 1024 or 2^10, or "
      "dynamic:INITIAL:INTERVAL.",
      text));
}

std::string to_text(const LossScale& scale) {
  if (scale.mode == ScaleMode::Static) return exact_text(scale.initial);
  if (scale.mode == ScaleMode::None) return "none";
  if (scale == LossScale::dynamic()) return "dynamic";
  return fmt::format("dynamic:{}:{}", exact_text(scale.initial), exact_text(scale.growth_interval));
}

}  // namespace mantissa
