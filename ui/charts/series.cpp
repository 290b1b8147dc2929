#include "ui/charts/series.hpp"

#include <cmath>
#include <utility>

namespace mantissa::ui {

void Series::push_back(double value) {
  const Index place = size();
  values_.push_back(value);
  if (place % Extremes::length == 0) extremes_.emplace_back();
  if (!std::isfinite(value)) return;
  auto& [least, greatest, min_positive] = extremes_.back();
  if (least.place < 0 || value < least.value) least = {place, value};
  if (greatest.place < 0 || value >= greatest.value) greatest = {place, value};
  if (value > 0 && (min_positive.place < 0 || value < min_positive.value))
    min_positive = {place, value};
}

void SeriesCache::begin_frame(Index max_values) {
  std::erase_if(entries_, [](const auto& entry) { return !entry.second.is_used; });
  for (auto& [key, entry] : entries_) entry.is_used = false;
  allowance_ = max_values;
  is_behind_ = false;
}

SeriesCache::Shared SeriesCache::series(const std::string& key, Index count,
                                        const std::function<double(Index)>& value) {
  Entry& entry = entry_for(key, count);
  if (entry.done == 0) entry.series->reserve(count);
  const Range fresh = advance(entry, count);
  for (Index i = fresh.begin; i < fresh.end; ++i) entry.series->push_back(value(i));
  return entry.series;
}

SeriesCache::Shared SeriesCache::smoothed(const std::string& key, const Series& source) {
  const double span = std::max(4.0, static_cast<double>(std::min(source.size(), short_run)) / 25);
  Entry& entry = entry_for(key, source.size());
  if (entry.span != span) entry = {.smoother = Smoother(span), .span = span};
  return series(key, source.size(), [&](Index i) {
    const double value = source.values()[i];
    entry.smoother.add(value);
    return std::isfinite(value) ? entry.smoother.value() : value;
  });
}

const std::vector<Index>& SeriesCache::steps_where(const std::string& key, Index count,
                                                   const std::function<bool(Index)>& holds) {
  Entry& entry = entry_for(key, count);
  const Range fresh = advance(entry, count);
  for (Index i = fresh.begin; i < fresh.end; ++i) {
    if (holds(i)) entry.steps.push_back(i + 1);
  }
  return entry.steps;
}

SeriesCache::Entry& SeriesCache::entry_for(const std::string& key, Index count) {
  Entry& entry = entries_[key];
  if (count < entry.done) entry = Entry();  // The run went back to its checkpoint.
  entry.is_used = true;
  return entry;
}

Range SeriesCache::advance(Entry& entry, Index count) {
  const Index free = count <= short_run ? count : entry.done;
  const Index paid = std::min(count - free, allowance_);
  allowance_ -= paid;
  is_behind_ = is_behind_ || free + paid < count;
  return {std::exchange(entry.done, free + paid), free + paid};
}

}  // namespace mantissa::ui
