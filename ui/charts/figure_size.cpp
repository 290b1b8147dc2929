#include "ui/charts/figure_size.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace mantissa::ui {
namespace {

double pixels_in_one(FigureSize::Unit unit) {
  constexpr std::array pixels{1.0, 1.0 * FigureSize::print_dpi, FigureSize::print_dpi / 25.4};
  return pixels.at(static_cast<std::size_t>(unit));
}

}  // namespace

FigureSize FigureSize::parse(const std::string& text) {
  const std::string lower = lower_case(text);
  std::string_view rest = trimmed(lower);
  FigureSize size;
  for (std::size_t place = 0; place < suffixes.size(); ++place) {
    if (!rest.ends_with(suffixes.at(place))) continue;
    size.unit = static_cast<Unit>(place);
    rest.remove_suffix(2);
    break;
  }
  if (const auto sides = split(rest, 'x'); sides.size() == 2) {
    size.width = parse_double(trimmed(sides.front())).value_or(0);
    size.height = parse_double(trimmed(sides.back())).value_or(0);
  }
  const auto is_side = [&](double side) {
    return side > 0 && side <= 1e6 && (size.unit != Unit::Pixels || side == std::round(side));
  };
  if (is_side(size.width) && is_side(size.height)) return size;
  throw InputError(fmt::format(
      "--size cannot be \"{}\". Use a width and a height, such as 1920x1080, 3.4x2.4in or 86x60mm.",
      text));
}

std::string FigureSize::text() const {
  return fmt::format("{:.6g}x{:.6g}{}", width, height,
                     unit == Unit::Pixels ? "" : suffixes.at(static_cast<std::size_t>(unit)));
}

QSize FigureSize::pixels() const {
  return (QSizeF(width, height) * pixels_in_one(unit)).toSize();
}

FigureSize FigureSize::in(Unit other) const {
  const double factor = pixels_in_one(unit) / pixels_in_one(other);
  return {width * factor, height * factor, other};
}

void FigureSize::check() const {
  const int shorter = std::min(pixels().width(), pixels().height());
  const int longer = std::max(pixels().width(), pixels().height());
  if (shorter >= min_pixels && longer <= max_pixels && longer <= shorter * max_aspect) return;
  constexpr std::array units{"pixels", "inches", "mm"};
  throw InputError(fmt::format(
      "A chart cannot be {}. Use {:.3g} to {:.0f} {} a side, and no side over {} times the other.",
      text(), min_pixels / pixels_in_one(unit), std::floor(max_pixels / pixels_in_one(unit)),
      units.at(static_cast<std::size_t>(unit)), max_aspect));
}

AxisRange AxisRange::parse(const std::string& text) {
  const auto ends = split(text, ':');
  bool is_valid = ends.size() == 2 || trimmed(text).empty();
  const auto end_in = [&](std::string_view end) -> std::optional<double> {
    if (trimmed(end).empty()) return std::nullopt;
    const double value = parse_double(trimmed(end)).value_or(INFINITY);
    is_valid = is_valid && std::abs(value) < 1e300;
    return value;
  };
  const AxisRange range =
      ends.size() == 2 ? AxisRange{end_in(ends.front()), end_in(ends.back())} : AxisRange{};
  if (is_valid && (!range.low || !range.high || *range.low < *range.high)) return range;
  throw InputError(
      fmt::format("A range cannot be \"{}\". Put a colon between its low and its high end, as in "
                  "0.5:1.5 or :100.",
                  text));
}

std::string AxisRange::text() const {
  const auto end_text = [](std::optional<double> end) {
    return end ? fmt::format("{:.9g}", *end) : "";
  };
  return is_set() ? end_text(low) + ":" + end_text(high) : "";
}

}  // namespace mantissa::ui
