#include "core/data/target_values.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace mantissa {
namespace {

constexpr std::size_t max_classes = 1'000'000;

}  // namespace

std::string Targets::text() const {
  return classes.empty() ? "a number"
                         : fmt::format("{} classes ({})", classes.size(), some_of(classes, 12));
}

std::string Targets::advice() const {
  if (!is_guessed) return {};
  return classes.empty() ? " If its values are classes, use --task classification."
                         : " If it is a quantity, use --task regression.";
}

TargetReader::TargetReader(const ColumnProfile& profile, TargetKind kind,
                           std::size_t max_counted_classes, Index rows)
    : profile_(profile),
      kind_(kind),
      max_counted_classes_(max_counted_classes),
      are_numbers_(profile.content() == ColumnProfile::Content::Numbers) {
  if (!are_numbers_ && kind == TargetKind::Number) {
    throw InputError(profile.first_text() +
                     ", so it is no target for a regression. Write plain numbers, with no unit");
  }
  are_numbers_ ? numbers_.reserve(rows) : labels_.reserve(rows);
}

void TargetReader::add(const std::string& cell) {
  if (are_numbers_) {
    numbers_.push_back(number_in(cell).value_or(0));
    return;
  }
  const auto next = static_cast<std::int32_t>(first_seen_.size());
  labels_.push_back(first_seen_.try_emplace(cell, next).first->second);
  if (first_seen_.size() > max_classes) reject_as_classes(first_seen_.size());
}

Targets TargetReader::finish() && {
  return are_numbers_ ? from_numbers() : from_texts();
}

Targets TargetReader::from_numbers() {
  const bool are_whole = std::all_of(numbers_.begin(), numbers_.end(),
                                     [](double value) { return value == std::trunc(value); });
  const bool is_asked = kind_ != TargetKind::Automatic;
  const std::size_t most = is_asked ? max_classes : std::min(max_counted_classes_, max_classes);
  const bool may_be_classes = is_asked ? kind_ == TargetKind::Class : are_whole;
  std::set<double> distinct;
  for (std::size_t row = 0; may_be_classes && row < numbers_.size() && distinct.size() <= most;
       ++row)
    distinct.insert(numbers_[row]);
  if (is_asked && distinct.size() > most) reject_as_classes(distinct.size());
  Targets targets{.labels = Labels(numbers_.size())};
  if (!may_be_classes || distinct.size() > most) {
    targets.numbers = std::move(numbers_);
    targets.is_guessed = may_be_classes;
    return targets;
  }
  const std::vector<double> sorted(distinct.begin(), distinct.end());
  for (const double value : sorted) targets.classes.push_back(exact_text(value));
  for (std::size_t row = 0; row < numbers_.size(); ++row) {
    targets.labels[row] = static_cast<std::int32_t>(
        std::lower_bound(sorted.begin(), sorted.end(), numbers_[row]) - sorted.begin());
  }
  targets.is_guessed = !is_asked && sorted.size() > 2;
  return targets;
}

Targets TargetReader::from_texts() {
  const std::size_t count = first_seen_.size();
  const bool are_many = count > max_counted_classes_;
  const bool are_rare = 2 * count > labels_.size();
  const bool are_no_classes =
      profile_.has_units() ? count > 20 || (are_rare && count > 3) : are_many && are_rare;
  if (are_no_classes && kind_ == TargetKind::Automatic) reject_as_classes(count);
  std::vector<std::string> names(count);
  for (const auto& [name, label] : first_seen_) names[label] = name;
  auto [classes, places] = number_classes(names);
  for (std::int32_t& label : labels_) label = places[label];
  return {std::move(classes), std::move(labels_)};
}

void TargetReader::reject_as_classes(std::size_t count) const {
  if (count > max_classes) {
    throw InputError(fmt::format(
        "the target has over {} different values, which are too many classes. Name another "
        "column with --target",
        max_classes));
  }
  throw InputError(fmt::format(
      "{}, and that target would make {} classes of {} rows. {}, or use --task classification if "
      "they are classes",
      profile_.first_text(), count, labels_.size(),
      profile_.has_units() ? "Write plain numbers, with no unit"
                           : "Name another column with --target"));
}

}  // namespace mantissa
