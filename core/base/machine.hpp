// What this process may really use of the machine, a container's limits included.
#pragma once

#include <filesystem>
#include <string>

#include "core/base/index.hpp"

namespace mantissa {

/// Bytes that can still be allocated. `root` is where /proc and /sys are found.
Index free_host_memory(const std::filesystem::path& root = "/");

/// Cores allowed by the affinity mask and the control group's quota.
int usable_cores(const std::filesystem::path& root = "/");

std::string processor_name();
/// By the name that /proc/cpuinfo gives it, such as `amx_bf16`.
bool processor_has(std::string_view flag);
std::string host_name();

/// Empty if the variable is not set.
std::string environment(const char* name);

/// Where Mantissa keeps what it can work out again. Empty if there is no such place.
std::filesystem::path cache_folder();

/// Where Mantissa keeps runs. Empty if there is no such place.
std::filesystem::path data_folder();

/// Where the user keeps additions to Mantissa. Empty if there is no such place.
std::filesystem::path config_folder();

}  // namespace mantissa
