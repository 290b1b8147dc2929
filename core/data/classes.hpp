// Labels: numbering them, holding out a test split, and counting.
#pragma once

#include "core/data/dataset.hpp"

namespace mantissa {

using Labels = std::vector<std::int32_t>;

/// The distinct texts in sorted order, by value if all are numbers, and each text's place there.
std::pair<std::vector<std::string>, Labels> number_classes(const std::vector<std::string>& texts);

struct Division {
  std::vector<Index> train;  ///< In their own order.
  std::vector<Index> test;   ///< Mixed, so that the first few are a fair sample.
};

/// A fifth of each class is held out, the same for every run.
Division stratified(const Labels& labels);

/// Warns of names such as "Rust" and "rust". `what` they are is a plural.
void note_lookalikes(const std::vector<std::string>& names, std::string_view what,
                     std::vector<std::string>& notes);

/// Fills in all that `info` says of classes and counts.
void count_classes(const std::vector<std::string>& names, const Labels& train, const Labels& test,
                   DataInfo& info);

/// `a, b, c and 4 more`
std::string some_of(const std::vector<std::string>& names, std::size_t most = 5);

/// `names` are the first of the `count`.
std::string skipped_note(Index count, const std::vector<std::string>& names);

}  // namespace mantissa
