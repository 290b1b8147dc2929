// A folder of four IDX files, as MNIST and its relatives are published.
#pragma once

#include <filesystem>

#include "core/data/dataset.hpp"

namespace mantissa {

DataInfo describe_idx_folder(const std::filesystem::path& folder);
bool is_idx_folder(const std::filesystem::path& folder);

/// Where it is looked for, whether or not it is installed.
std::filesystem::path fashion_mnist_folder();

}  // namespace mantissa
