// The user's table: features and a target, in double precision and standardised.
#pragma once

#include <filesystem>

#include "core/base/csv.hpp"
#include "core/data/dataset.hpp"

namespace mantissa {

/// Throws `InputError`.
DataInfo describe_csv(const DataRequest& request, const Indexing& indexing);

// What a file of labels needs too. The first two throw `InputError` with a clause, which the third
// makes a message of.

CsvTable read_csv(const std::filesystem::path& file);
/// The one that `target` names, or if that is empty, one with a name such as "label".
std::optional<std::size_t> target_column(const CsvTable& table, const std::string& target);
[[noreturn]] void reject_csv(const std::filesystem::path& file, const std::exception& fault);

}  // namespace mantissa
