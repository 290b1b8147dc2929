// The size of a figure and the ranges of its axes, as people type them.
#pragma once

#include <QSize>

#include <array>
#include <optional>
#include <string>

namespace mantissa::ui {

struct FigureSize {
  enum class Unit : std::uint8_t { Pixels, Inches, Millimetres };

  double width = 0;
  double height = 0;
  Unit unit = Unit::Pixels;

  static constexpr std::array<std::string_view, 3> suffixes{"px", "in", "mm"};
  static constexpr int print_dpi = 300;
  static constexpr int min_pixels = 200;
  static constexpr int max_pixels = 10000;
  static constexpr int max_aspect = 5;

  /// `1920x1080`, `3.4x2.4in` or `86x60mm`. Throws `InputError`.
  static FigureSize parse(const std::string& text);
  std::string text() const;

  bool is_set() const { return width > 0; }
  /// Of a PNG.
  QSize pixels() const;
  FigureSize in(Unit other) const;
  /// Throws `InputError` if it is beyond the limits.
  void check() const;
};

/// In the values that the axis shows, also on a logarithmic one. An empty end fits the data.
struct AxisRange {
  std::optional<double> low, high;

  /// `0.5:1.5`, `:100` or `-1:`. Throws `InputError`.
  static AxisRange parse(const std::string& text);
  std::string text() const;

  bool is_set() const { return low || high; }
};

}  // namespace mantissa::ui
