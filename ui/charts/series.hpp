// A value for each step of a run, kept from frame to frame, so that drawing a long run costs no
// more than drawing a short one.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/runs/step_statistics.hpp"

namespace mantissa::ui {

/// The extremes of `length` consecutive values.
struct Extremes {
  static constexpr Index length = 64;

  /// It holds its value, since fetching that from a long series would miss the processor's cache.
  struct Point {
    Index place = -1;  ///< Negative if no value is finite.
    double value = 0;
  };

  Point least;
  Point greatest;
  Point min_positive;  ///< For a logarithmic axis.
};

class Series {
 public:
  std::span<const double> values() const { return values_; }
  std::span<const Extremes> extremes() const { return extremes_; }
  Index size() const { return std::ssize(values_); }

  void reserve(Index count) { values_.reserve(count); }
  void push_back(double value);

 private:
  std::vector<double> values_;
  std::vector<Extremes> extremes_;
};

/// A key stands for values that are only ever added to.
class SeriesCache {
 public:
  using Shared = std::shared_ptr<const Series>;

  /// The smoothing window widens with the run up to here, so that a long one is as easy to read as
  /// a short one.
  static constexpr Index short_run = 25'000;

  /// Forgets what the last frame did not use. Long series now grow by at most `max_values` in
  /// all, and catch up in later frames.
  void begin_frame(Index max_values);
  bool is_behind() const { return is_behind_; }
  void clear() { entries_.clear(); }

  /// `value(i)` for each i below `count`.
  Shared series(const std::string& key, Index count, const std::function<double(Index)>& value);
  /// Non-finite values stay as they are, so gaps stay gaps.
  Shared smoothed(const std::string& key, const Series& source);
  /// The steps, from 1, for which `holds(step - 1)`.
  const std::vector<Index>& steps_where(const std::string& key, Index count,
                                        const std::function<bool(Index)>& holds);

 private:
  struct Entry {
    std::shared_ptr<Series> series = std::make_shared<Series>();
    Index done = 0;
    Smoother smoother;
    double span = 0;
    std::vector<Index> steps;
    bool is_used = true;
  };

  Entry& entry_for(const std::string& key, Index count);
  /// The part of the way to `count` that this frame has time for.
  Range advance(Entry& entry, Index count);

  std::map<std::string, Entry> entries_;
  Index allowance_ = std::numeric_limits<Index>::max();
  bool is_behind_ = false;
};

}  // namespace mantissa::ui
